"""Where a host's events meet the shell judge and become the journal."""
