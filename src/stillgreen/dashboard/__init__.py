"""The browser's view of the journals, and a service to which other programs can stream observations."""
