"""How the initial context reaches OpenCode's model: our plugin adds it to the system prompt of each request."""

from stillgreen.hosts.hooking import HookEvent, Injected

PART_LIMIT = None
BOUNDARY = "opencode.plugin"
BOUNDARY_MEANING = "what the plugin was handed, since OpenCode stores no system prompt"


def transcript_of(event: HookEvent) -> str:
    """Return "", since no record shows the context."""
    return ""


def injected(transcript: str) -> Injected:
    """Return nothing, since the context is no part of the conversation."""
    return Injected()
