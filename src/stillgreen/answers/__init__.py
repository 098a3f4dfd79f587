"""What a host is told in reply to a hook."""
