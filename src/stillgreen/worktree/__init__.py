"""The files of a checkout as they are on disk. Takes no git lock and writes nothing there."""
