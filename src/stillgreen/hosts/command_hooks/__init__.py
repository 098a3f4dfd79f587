"""Hooks in the form that Claude Code defined, for the hosts that choose to use it.

`wire.py` has their payloads and replies, and `settings.py` their entries in a settings file.
"""
