"""The reducer's handlers: what each kind of event does to the state."""
