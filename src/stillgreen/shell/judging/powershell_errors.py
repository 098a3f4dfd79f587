"""Finds in an output the errors that PowerShell reports of its own."""

from stillgreen.shell.judging.output import compiled, ends_of

_IN_ANY_VERSION = r"The term '[^\n]{1,300}' is not recognized|NativeCommandExitException"
#: PowerShell 7 begins the line with the cmdlet or the kind of error.
_IN_VERSION_7 = (
    r"\n(?:(?:Set|Push|Pop|Get|New|Remove|Copy|Move|Out|Add|Select|Tee|Import|Invoke)-[A-Z]\w+"
    r"|MethodInvocationException|MethodException|InvalidOperation|InvalidArgument|RuntimeException|ResourceUnavailable):"
)
#: Windows PowerShell 5.1 ends with the category. It has none for the lines that a program prints to its errors.
_IN_VERSION_5 = r"\+ CategoryInfo +: (?!NotSpecified: [^\n]*(?:\n[^\n]*)?RemoteException)"
_SYNTAX_ERROR = r"\s*(?:ParserError:|At line:\d+ char:\d+\n(?s:.*)\bParserError\b)"


def shows_powershell_error(text: str, command: str) -> bool:
    """Say whether PowerShell reports an error, after which its statuses cannot be followed.

    A program that is not found leaves `$LASTEXITCODE` as it was, and other errors skip statements or end the script.
    """
    text = "\n" + ends_of(text)
    if "NativeCommandError" in text and "erroractionpreference" in command.lower():
        return True
    return compiled(f"{_IN_ANY_VERSION}|{_IN_VERSION_7}|{_IN_VERSION_5}").search(text) is not None


def shows_syntax_error(text: str) -> bool:
    """Say whether PowerShell turned the script down, as version 5.1 does any that has `&&`."""
    return compiled(_SYNTAX_ERROR).match(ends_of(text)) is not None
