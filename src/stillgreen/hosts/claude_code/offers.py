"""What Claude Code's transcript says was offered to the model, and what the model used."""

from collections.abc import Callable, Iterator

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Event, Offer, Offered, Used
from stillgreen.hosts.claude_code.rows import Attachment, Block, Row
from stillgreen.hosts.offers import MCP_INSTRUCTIONS, RAW_LIST, decode_list, injection, listed_skills
from stillgreen.hosts.sizes import raw_tokens
from stillgreen.util.jsonl import decode_part
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import estimate_tokens


class _Named(Struct):
    """A tool's definition, a file of instructions, or the arguments of a Skill call."""

    name: str = ""
    skill: str = ""
    path: str = ""
    content: str = ""


_TEXT = Decoder(str)
_TEXTS = Decoder(list[str])
_NAMED = Decoder(_Named)
_SLASH_COMMAND = lazy_pattern(r"<command-name>/?([^<]+)<")


def offers_and_uses(row: Row, *, is_main: bool) -> Iterator[Event]:
    """Yield what a row offers and uses. A subagent's uses count, though what it was offered does not."""
    if row.attachment and is_main:
        read_offer = _OFFERS.get(row.attachment.type)
        offered = read_offer(row.attachment) if read_offer else None
        if offered:
            yield offered
    content = row.message.content if row.message else None
    if isinstance(content, str) and content.startswith("<command-"):
        if command := _SLASH_COMMAND.search(content):
            yield Used("skill", command[1], "slash-command")
    elif isinstance(content, list) and row.type == "assistant":
        for block in content:
            if block.type == "tool_use":
                yield from _uses(block)


def _uses(call: Block) -> Iterator[Used]:
    yield Used("tool", call.name, "tool-called")
    arguments = decode_part(call.input, _NAMED) if call.name == "Skill" else None
    if arguments and arguments.skill:
        yield Used("skill", arguments.skill.removeprefix("/"), "skill-activated")


def _prompt_tools(attachment: Attachment) -> Offered | None:
    """The snapshot is written only after the opening reply, but the tools were there from the start."""
    if not attachment.tools:
        return None
    return Offered("tools", tuple(_tools(attachment.tools)), whole=True, lasting=True, from_start=True)


def _loaded_tools(attachment: Attachment) -> Offered:
    return Offered("loaded", tuple(_tools(attachment.entries)))


def _deferred_tools(attachment: Attachment) -> Offered:
    """Until it is loaded, such a tool costs only its name and a separator."""
    added = tuple(
        Offer("tool", name, estimate_tokens(name) + 1) for name in decode_list(attachment.added_names, _TEXTS)
    )
    return Offered(attachment.type, added, withdrawn=tuple(decode_list(attachment.removed_names, _TEXTS)))


def _server_instructions(attachment: Attachment) -> Offered:
    servers = decode_list(attachment.added_names, _TEXTS)
    texts = decode_list(attachment.added_blocks, _TEXTS)
    added = tuple(injection(text, MCP_INSTRUCTIONS + server) for server, text in zip(servers, texts, strict=False))
    withdrawn = tuple(MCP_INSTRUCTIONS + server for server in decode_list(attachment.removed_names, _TEXTS))
    return Offered(attachment.type, added, withdrawn=withdrawn)


def _skills(attachment: Attachment) -> Offered:
    named = (Offer("skill", name, estimate_tokens(name)) for name in decode_list(attachment.names, _TEXTS))
    described = listed_skills(decode_part(attachment.content, _TEXT) or "")
    return Offered(attachment.type, (*named, *described), lasting=True)


def _instructions(attachment: Attachment) -> Offered:
    files = (decode_part(raw, _NAMED) for raw in decode_list(attachment.files, RAW_LIST))
    return Offered(attachment.type, tuple(injection(file.content, file.path) for file in files if file))


def _hook_context(attachment: Attachment) -> Offered:
    name = f"hook:{attachment.hook_name}"
    added = tuple(injection(text, name) for text in decode_list(attachment.content, _TEXTS))
    return Offered(attachment.type, added, piles_up=True)


def _tools(listed: Raw) -> Iterator[Offer]:
    for definition in decode_list(listed, RAW_LIST):
        if tool := decode_part(definition, _NAMED):
            yield Offer("tool", tool.name, raw_tokens(definition))


#: How to read each type of attachment that offers something.
_OFFERS: dict[str, Callable[[Attachment], Offered | None]] = {
    "prompt_snapshot": _prompt_tools,
    "deferred_tools_record": _loaded_tools,
    "deferred_tools_delta": _deferred_tools,
    "mcp_instructions_delta": _server_instructions,
    "skill_listing": _skills,
    "instructions": _instructions,
    "hook_additional_context": _hook_context,
}
