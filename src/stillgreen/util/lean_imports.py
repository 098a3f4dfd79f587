"""Imports the engine's libraries without the modules that they load and a hook never uses.

Those take about as long as Python takes to start. This is only for a hook's own process, where no other code can be
affected. Each stand-in is gone again once its library is loaded, so a later import gets the real module.
"""

import sys
from types import SimpleNamespace


def import_libraries() -> None:
    """Load msgspec and the shell's grammar."""
    if sys.platform == "linux":  # msgspec loads `uuid`, which only asks for the system's name
        _import_with_stand_ins("uuid", {"platform": SimpleNamespace(system=lambda: "Linux")})
    # msgspec finds in `typing` what it would take from the one, and needs the other only to write JSON Schema.
    _import_with_stand_ins("msgspec", {"typing_extensions": None, "textwrap": SimpleNamespace()})
    # The grammar keeps `files` for reading its queries of syntax highlighting.
    _import_with_stand_ins("tree_sitter_bash", {"importlib.resources": SimpleNamespace(files=None)})


def _import_with_stand_ins(library: str, stand_ins: dict[str, object]) -> None:
    unused = {name: stand_in for name, stand_in in stand_ins.items() if name not in sys.modules}
    sys.modules.update(unused)  # type: ignore[arg-type]
    try:
        __import__(library)
    except ImportError:  # it does need a module, or is missing; the engine's own import will show which
        pass
    finally:
        for name in unused:
            del sys.modules[name]
