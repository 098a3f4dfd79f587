"""The lines that Pi's extension and our child process exchange.

`init` installs a copy of the extension, which stays as it is when stillgreen is upgraded. So every name here must keep
its meaning, and the child must never need a field that an older copy does not send.
"""

from msgspec import convert, to_builtins

from stillgreen.hosts import serving
from stillgreen.hosts.fields import Json, text_field
from stillgreen.hosts.pi import hooks
from stillgreen.hosts.serving import Answer, Question, Request

_EDIT_TOOLS = ("edit", "write")


def decode_request(payload: Json) -> Request:
    """Read one line from the extension."""
    event = hooks.decode(payload)
    question = _question(event.name, payload)
    if isinstance(question, serving.AskLease):
        event.events = [hooks.call_of(payload)]
    return Request(question, event)


def encode_answer(answer: Answer, payload: Json) -> Json:
    """Write the answer to the line `payload`, under that line's id."""
    fields = {
        "id": payload.get("id"),
        "text": answer.text,
        "context": answer.context,
        "section": answer.section,
        "changes": answer.changes,
        "toggles": answer.toggles,
        "widget": answer.status_line,
        "outdated": answer.is_outdated,
        "wants": to_builtins(answer.wants),
    }
    encoded = {key: value for key, value in fields.items() if value is not None}
    return encoded | hooks.encode(answer.reply) | (answer.shape or {})


def _question(name: str, payload: Json) -> Question:
    match name:
        case "Lease":
            return serving.AskLease()
        case "Context":
            return serving.AskContext()
        case "Changes":
            return serving.AskChanges()
        case "Shape":
            return serving.AskShape(
                outline=payload["items"],
                is_compacting=bool(payload.get("compacting")),
                can_recall=payload.get("can_recall") is True,
            )
        case "Request":
            return serving.RequestSent(convert(payload["system"], list[str]), text_field(payload, "section"))
        case "Widget":
            return serving.AskStatusLine()
        case "ContextStatus":
            return serving.AskContextStatus()
        case "Command":
            return serving.StateCommand(str(payload.get("args")).split())
    return serving.Forwarded(is_edit=payload.get("tool_name") in _EDIT_TOOLS)
