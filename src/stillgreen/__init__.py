"""Execution state for coding agents: what changed, what is still green, what is blocked.

The names in `__all__` are the public API. Every module below this one is internal.
"""

TYPE_CHECKING = False  # every hook imports this module, and cannot afford `typing`

#: The public names, by the module that has them. Each is loaded on use, so that importing the package costs nothing.
_PUBLIC = {
    "advisor.base": ("Advisor",),
    "context.injector": ("ContextInjector",),
    "context.manifest": ("load_context",),
    "context.pruner": ("Pruner",),
    "context.render": ("CompiledContext", "Source", "compile_context"),
    "context.snapshot": ("MessageSnapshot", "snapshot_messages"),
    "core.session": ("Claim",),
    "core.state_patch": ("apply_patch",),
    "errors": (
        "BudgetExceeded",
        "ConflictError",
        "InputError",
        "ModelError",
        "ModelRefused",
        "NotFoundError",
        "OperationUncertain",
        "ReplyCutOff",
        "ReplyFiltered",
        "ReplyStopped",
        "SkillStateError",
        "SourceChanged",
        "Stalled",
        "StepLimitExceeded",
        "StillgreenError",
        "StorageError",
        "UnmetError",
        "ValidationError",
    ),
    "ledger.api": ("Ledger",),
    "reports.audit": ("Audit", "audit"),
    "reports.branch": ("Report",),
    "reports.failures": ("FailureReport",),
    "reports.judge_api": ("Judgement", "judge"),
    "reports.live_api": ("report", "status", "why"),
    "reports.session": ("CheckReport", "SessionReport"),
    "reports.status": ("Status",),
    "reports.why": ("Why",),
    "skills.definition": ("Limits", "Skill", "Tool", "ToolResult"),
    "skills.generation.bundles": ("load_skill",),
    "skills.models": ("AnthropicModel", "OpenAIModel"),
    "skills.runtime": ("SkillRuntime",),
    "skills.store": ("SQLiteStore", "Store", "open_store"),
    "skills.tasks_api": ("Tasks",),
    "traces.export": ("Export", "export"),
    "traces.replay": ("Replay", "replay"),
}

if TYPE_CHECKING:
    # The same names, for type checkers and editors. `as` marks each as exported.
    from stillgreen.advisor.base import Advisor as Advisor
    from stillgreen.context.injector import ContextInjector as ContextInjector
    from stillgreen.context.manifest import load_context as load_context
    from stillgreen.context.pruner import Pruner as Pruner
    from stillgreen.context.render import CompiledContext as CompiledContext
    from stillgreen.context.render import Source as Source
    from stillgreen.context.render import compile_context as compile_context
    from stillgreen.context.snapshot import MessageSnapshot as MessageSnapshot
    from stillgreen.context.snapshot import snapshot_messages as snapshot_messages
    from stillgreen.core.session import Claim as Claim
    from stillgreen.core.state_patch import apply_patch as apply_patch
    from stillgreen.errors import BudgetExceeded as BudgetExceeded
    from stillgreen.errors import ConflictError as ConflictError
    from stillgreen.errors import InputError as InputError
    from stillgreen.errors import ModelError as ModelError
    from stillgreen.errors import ModelRefused as ModelRefused
    from stillgreen.errors import NotFoundError as NotFoundError
    from stillgreen.errors import OperationUncertain as OperationUncertain
    from stillgreen.errors import ReplyCutOff as ReplyCutOff
    from stillgreen.errors import ReplyFiltered as ReplyFiltered
    from stillgreen.errors import ReplyStopped as ReplyStopped
    from stillgreen.errors import SkillStateError as SkillStateError
    from stillgreen.errors import SourceChanged as SourceChanged
    from stillgreen.errors import Stalled as Stalled
    from stillgreen.errors import StepLimitExceeded as StepLimitExceeded
    from stillgreen.errors import StillgreenError as StillgreenError
    from stillgreen.errors import StorageError as StorageError
    from stillgreen.errors import UnmetError as UnmetError
    from stillgreen.errors import ValidationError as ValidationError
    from stillgreen.ledger.api import Ledger as Ledger
    from stillgreen.reports.audit import Audit as Audit
    from stillgreen.reports.audit import audit as audit
    from stillgreen.reports.branch import Report as Report
    from stillgreen.reports.failures import FailureReport as FailureReport
    from stillgreen.reports.judge_api import Judgement as Judgement
    from stillgreen.reports.judge_api import judge as judge
    from stillgreen.reports.live_api import report as report
    from stillgreen.reports.live_api import status as status
    from stillgreen.reports.live_api import why as why
    from stillgreen.reports.session import CheckReport as CheckReport
    from stillgreen.reports.session import SessionReport as SessionReport
    from stillgreen.reports.status import Status as Status
    from stillgreen.reports.why import Why as Why
    from stillgreen.skills.definition import Limits as Limits
    from stillgreen.skills.definition import Skill as Skill
    from stillgreen.skills.definition import Tool as Tool
    from stillgreen.skills.definition import ToolResult as ToolResult
    from stillgreen.skills.generation.bundles import load_skill as load_skill
    from stillgreen.skills.models import AnthropicModel as AnthropicModel
    from stillgreen.skills.models import OpenAIModel as OpenAIModel
    from stillgreen.skills.runtime import SkillRuntime as SkillRuntime
    from stillgreen.skills.store import SQLiteStore as SQLiteStore
    from stillgreen.skills.store import Store as Store
    from stillgreen.skills.store import open_store as open_store
    from stillgreen.skills.tasks_api import Tasks as Tasks
    from stillgreen.traces.export import Export as Export
    from stillgreen.traces.export import export as export
    from stillgreen.traces.replay import Replay as Replay
    from stillgreen.traces.replay import replay as replay
else:
    __all__ = sorted(name for names in _PUBLIC.values() for name in names)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        for module, names in _PUBLIC.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
