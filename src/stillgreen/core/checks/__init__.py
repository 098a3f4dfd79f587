"""What a check is, which files it depends on, and whether its result still holds."""
