"""The few words in a command or its output that come from an agent's program, and not from the shell.

The judge is given bare text, by `stillgreen judge` too, and is not told which host it came through. So it knows all
of these at once.
"""

#: Variables that a host sets to the folder in which it starts a command.
PROJECT_FOLDER_VARIABLES = ("CLAUDE_PROJECT_DIR",)

#: How the last line begins when a host reports something other than a command's end.
UNFINISHED_NOTICES = (
    "Command running in background",
    "Command did not complete within",
    "Command timed out after",
    "Command aborted",
    "<tool_use_error>",
)

#: What hosts put in the place of an empty output.
NO_OUTPUT_NOTICES = ("(Bash completed with no output)", "(no output)")

#: How a line begins that a host adds of its own.
HOST_NOTES = ("Shell cwd was reset to ",)

#: A host that shortens an output says so with one of these.
SHORTENED_HINTS = ("truncated", "lines omitted", "Total output lines", "[Showing l")
