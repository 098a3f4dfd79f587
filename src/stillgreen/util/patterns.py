"""Regular expressions that are compiled when they are first used.

A hook is a new process that uses few of the patterns in the modules that it loads, and to compile one costs about as
much as to load a module. So a pattern in a module that hooks load is declared with `lazy_pattern`.
"""

import re
from typing import Any, cast


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return a stand-in for `re.compile(source, flags)`. Call its methods; the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        """Fetch a member of the compiled pattern, and keep it, so that later uses do not come here."""
        member = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, member)
        return member
