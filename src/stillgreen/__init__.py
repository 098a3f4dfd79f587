"""Execution state for coding agents: what changed, what is still green, what is blocked.

The names in `__all__` are the public API. Every module below this one is internal.
"""

TYPE_CHECKING = False  # every hook imports this module, and cannot afford `typing`

if TYPE_CHECKING:
    from stillgreen.advisor.base import Advisor
    from stillgreen.context.injector import ContextInjector
    from stillgreen.context.manifest import load_context
    from stillgreen.context.pruner import Pruner
    from stillgreen.context.render import CompiledContext, Source, compile_context
    from stillgreen.context.snapshot import MessageSnapshot, snapshot_messages
    from stillgreen.core.state_patch import apply_patch
    from stillgreen.errors import (
        BudgetExceeded,
        ConflictError,
        InputError,
        ModelError,
        NotFoundError,
        OperationUncertain,
        SkillStateError,
        SourceChanged,
        Stalled,
        StepLimitExceeded,
        StorageError,
        UnmetError,
        ValidationError,
    )
    from stillgreen.ledger.filter import Ledger
    from stillgreen.reports.audit import Audit, audit
    from stillgreen.reports.judge_api import Judgement, judge
    from stillgreen.reports.session import SessionReport
    from stillgreen.skills.definition import Limits, Skill, Tool, ToolResult
    from stillgreen.skills.generation.bundles import load_skill
    from stillgreen.skills.models import AnthropicModel, OpenAIModel
    from stillgreen.skills.runtime import SkillRuntime
    from stillgreen.skills.store import SQLiteStore, Store, open_store
    from stillgreen.skills.tasks import Tasks
    from stillgreen.traces.export import Export, export
    from stillgreen.traces.replay import Replay, replay

__all__ = [
    "Advisor",
    "AnthropicModel",
    "Audit",
    "BudgetExceeded",
    "CompiledContext",
    "ConflictError",
    "ContextInjector",
    "Export",
    "InputError",
    "Judgement",
    "Ledger",
    "Limits",
    "MessageSnapshot",
    "ModelError",
    "NotFoundError",
    "OpenAIModel",
    "OperationUncertain",
    "Pruner",
    "Replay",
    "SQLiteStore",
    "SessionReport",
    "Skill",
    "SkillRuntime",
    "SkillStateError",
    "Source",
    "SourceChanged",
    "Stalled",
    "StepLimitExceeded",
    "StorageError",
    "Store",
    "Tasks",
    "Tool",
    "ToolResult",
    "UnmetError",
    "ValidationError",
    "apply_patch",
    "audit",
    "compile_context",
    "export",
    "judge",
    "load_context",
    "load_skill",
    "open_store",
    "replay",
    "snapshot_messages",
]

# Loaded on use, so that importing the package costs nothing.
_HOMES = {
    "Ledger": "ledger.filter",
    "load_skill": "skills.generation.bundles",
    "SkillStateError": "errors",
    "ValidationError": "errors",
    "UnmetError": "errors",
    "BudgetExceeded": "errors",
    "ConflictError": "errors",
    "NotFoundError": "errors",
    "OperationUncertain": "errors",
    "StepLimitExceeded": "errors",
    "Stalled": "errors",
    "SourceChanged": "errors",
    "ModelError": "errors",
    "StorageError": "errors",
    "apply_patch": "core.state_patch",
    "Skill": "skills.definition",
    "Tool": "skills.definition",
    "ToolResult": "skills.definition",
    "Limits": "skills.definition",
    "SQLiteStore": "skills.store",
    "Store": "skills.store",
    "open_store": "skills.store",
    "SkillRuntime": "skills.runtime",
    "OpenAIModel": "skills.models",
    "AnthropicModel": "skills.models",
    "Tasks": "skills.tasks",
    "Advisor": "advisor.base",
    "CompiledContext": "context.render",
    "Source": "context.render",
    "compile_context": "context.render",
    "load_context": "context.manifest",
    "ContextInjector": "context.injector",
    "MessageSnapshot": "context.snapshot",
    "snapshot_messages": "context.snapshot",
    "Pruner": "context.pruner",
    "InputError": "errors",
    "Audit": "reports.audit",
    "audit": "reports.audit",
    "Judgement": "reports.judge_api",
    "judge": "reports.judge_api",
    "Export": "traces.export",
    "export": "traces.export",
    "Replay": "traces.replay",
    "replay": "traces.replay",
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
