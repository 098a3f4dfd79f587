"""Other projects' formats, read and written."""
