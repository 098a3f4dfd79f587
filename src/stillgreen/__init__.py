"""Execution state for coding agents: what changed, what is still green, what is blocked.

The names in `__all__` are the public API. Every module below this one is internal.
"""

TYPE_CHECKING = False  # every hook imports this module, and cannot afford `typing`

if TYPE_CHECKING:
    from stillgreen.advisor.base import Advisor
    from stillgreen.context.injector import ContextInjector
    from stillgreen.context.manifest import load_context
    from stillgreen.context.render import CompiledContext, Source, compile_context
    from stillgreen.context.snapshot import MessageSnapshot, snapshot_messages
    from stillgreen.core.errors import InputError
    from stillgreen.reports.audit import Audit, audit
    from stillgreen.reports.commands import Judgement, judge
    from stillgreen.reports.export import Export, export
    from stillgreen.reports.replay import Replay, replay
    from stillgreen.reports.session import SessionReport
    from stillgreen.tracker.pruner import Pruner

__all__ = [
    "Advisor",
    "Audit",
    "CompiledContext",
    "ContextInjector",
    "Export",
    "InputError",
    "Judgement",
    "MessageSnapshot",
    "Pruner",
    "Replay",
    "SessionReport",
    "Source",
    "audit",
    "compile_context",
    "export",
    "judge",
    "load_context",
    "replay",
    "snapshot_messages",
]

# Loaded on use, so that importing the package costs nothing.
_HOMES = {
    "Advisor": "advisor.base",
    "CompiledContext": "context.render",
    "Source": "context.render",
    "compile_context": "context.render",
    "load_context": "context.manifest",
    "ContextInjector": "context.injector",
    "MessageSnapshot": "context.snapshot",
    "snapshot_messages": "context.snapshot",
    "Pruner": "tracker.pruner",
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
