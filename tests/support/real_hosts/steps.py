"""What a scripted model can do in one reply.

A step is one of these records, which every host understands, or:

- a string, which is a closing message;
- a pair of a tool's name and its arguments, for a tool that only one host has;
- a function, which is no reply. It is called when its turn comes, while the host waits for the model.
"""

from dataclasses import dataclass


@dataclass
class Shell:
    """Run a command. With `fills_context`, the reply claims so many tokens that the host compacts."""

    command: str
    fills_context: bool = False


@dataclass
class Write:
    """Write a file, whose path is from the project's root."""

    path: str
    content: str


class Mcp:
    """Call a tool of stillgreen's MCP server."""

    def __init__(self, name, **arguments):
        self.name = name
        self.arguments = arguments
