"""Turns reports into text for a terminal. Nothing here reads a journal or decides anything."""
