"""Exports a session as a trace, and replays one."""
