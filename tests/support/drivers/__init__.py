"""What every stand-in for a host has, and the stand-ins that need a file of their own."""
