"""Execution state for coding agents: what changed, what is still green, what is blocked.

The names in `__all__` are the public API. Every module below this one is internal.
"""

TYPE_CHECKING = False  # every hook imports this module, and cannot afford `typing`

if TYPE_CHECKING:
    from stillgreen.core.errors import InputError
    from stillgreen.reports.audit import Audit, audit
    from stillgreen.reports.commands import Judgement, judge
    from stillgreen.reports.export import Export, export
    from stillgreen.reports.replay import Replay, replay
    from stillgreen.reports.session import SessionReport

__all__ = [
    "Audit",
    "Export",
    "InputError",
    "Judgement",
    "Replay",
    "SessionReport",
    "audit",
    "export",
    "judge",
    "replay",
]

# Loaded on use, so that importing the package costs nothing.
_HOMES = {
    "InputError": "core.errors",
    "Audit": "reports.audit",
    "audit": "reports.audit",
    "Judgement": "reports.commands",
    "judge": "reports.commands",
    "Export": "reports.export",
    "export": "reports.export",
    "Replay": "reports.replay",
    "replay": "reports.replay",
    "SessionReport": "reports.session",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
