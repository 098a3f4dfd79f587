"""A morning's work on a small shop, scripted so that stillgreen has something to show."""
