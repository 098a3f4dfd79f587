"""Imports the engine's libraries without the modules that they load and a hook never uses.

Those take about as long as Python takes to start. This is only for a hook's own process, where no other code can be
affected. Each stand-in is gone again once its library is loaded, so a later import gets the real module.
"""

import sys
from types import SimpleNamespace


def import_libraries() -> None:
    """Load msgspec and the shell's grammar."""
    # Where that is not installed, msgspec takes the same names from `typing`.
    _import_with_stand_in("msgspec", "typing_extensions", None)
    # The grammar keeps `files` for reading its queries of syntax highlighting.
    _import_with_stand_in("tree_sitter_bash", "importlib.resources", SimpleNamespace(files=None))


def _import_with_stand_in(library: str, unused: str, stand_in: object) -> None:
    if unused in sys.modules:
        return
    sys.modules[unused] = stand_in  # type: ignore[assignment]
    try:
        __import__(library)
    except ImportError:  # it does need the module, or is missing; the engine's own import will show which
        pass
    finally:
        del sys.modules[unused]
