"""How the initial context reaches Pi's model: the extension adds it to the system prompt, and sees each request."""

from stillgreen.hosts.hooking import HookEvent, Injected

PART_LIMIT = None
BOUNDARY = "pi.before_provider_request"
BOUNDARY_MEANING = "the request as Pi handed it to extensions; one that is loaded after ours could still change it"


def transcript_of(event: HookEvent) -> str:
    """Return the session's transcript. Pi has no subagents."""
    return event.transcript


def injected(transcript: str) -> Injected:
    """Return nothing, since no hook adds the context to the conversation."""
    return Injected()
