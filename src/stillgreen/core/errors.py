"""The one failure that callers are expected to handle."""


class InputError(Exception):
    """A file or argument cannot be used. The message names the cause and a safe next step."""
