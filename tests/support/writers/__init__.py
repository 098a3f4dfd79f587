"""What every writer of a session has, and the writers of the hosts that need a file of their own."""
