"""What an extension of ours inside a host may ask, in words that are the same for every host.

Such an extension starts one child process and writes it a line of JSON for each request. It forwards the events that
other hosts give to hooks, and it can also ask about each request to the model and offer the user commands.
"""

from typing import Protocol

from msgspec import Struct

from stillgreen.hosts.fields import Json
from stillgreen.hosts.hooking import HookEvent, Reply


class Forwarded(Struct):
    """An event, to be handled as a hook's would be."""

    #: It may have changed files in a way that only a scan shows.
    is_edit: bool


class AskLease(Struct):
    """May the call that is among the event's `events` be made?"""


class AskContext(Struct):
    """What is the session's initial context?"""


class AskChanges(Struct):
    """Is there a brief, because the state has changed since the last?"""


class AskShape(Struct):
    """How should a request to the model be altered?"""

    #: The messages with their text left out, each in the form of `context.outline.Item`.
    outline: object
    is_compacting: bool
    can_recall: bool


class RequestSent(Struct):
    """A request has gone to the model, and should have had the initial context in the named section."""

    system_prompts: list[str]
    section: str


class AskStatusLine(Struct):
    """What should the status line say, once the files have been scanned?"""


class AskContextStatus(Struct):
    """The user wants to know whether the initial context reached the model."""


class StateCommand(Struct):
    """The user has typed the command that shows or changes the state."""

    words: list[str]


ModelQuestion = AskContext | AskChanges | AskShape | RequestSent
Question = Forwarded | AskLease | ModelQuestion | AskStatusLine | AskContextStatus | StateCommand


class Request(Struct):
    """One line from the extension."""

    question: Question
    #: Who asks, and with which switches.
    event: HookEvent


class Wants(Struct, kw_only=True):
    """Which questions are worth asking. With everything off, the extension asks none."""

    briefs: bool
    shape: bool
    recall: bool
    lease: bool


class Answer(Struct, kw_only=True):
    """One line to the extension. A field that is None says nothing."""

    reply: Reply = Reply()
    #: What a command prints.
    text: str | None = None
    #: The initial context, which may be empty, and the name of the section of the system prompt that it goes in.
    context: str | None = None
    section: str | None = None
    #: A brief, for `AskChanges`.
    changes: str | None = None
    #: A `context.shaping.Shape`, as plain values.
    shape: Json | None = None
    #: The switches that a command has changed, for the extension to keep.
    toggles: dict[str, bool] | None = None
    status_line: str | None = None
    #: The status line needs a scan, which the extension may ask for when nothing waits on it.
    is_outdated: bool | None = None
    wants: Wants | None = None


class Extension(Protocol):
    """The module `hosts/<host>/requests.py`."""

    def decode_request(self, payload: Json) -> Request:
        """Read one line from the extension."""

    def encode_answer(self, answer: Answer, payload: Json) -> Json:
        """Write the answer to the line `payload`, which is empty if the line could not be read."""
