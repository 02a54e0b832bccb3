"""The documented Python API, which the command line and the app also use. docs/api.md describes it.

Each name is imported when it is first used, so that a program pays only for the parts that it needs.
"""

import importlib

TYPE_CHECKING = False  # Importing `typing` for this would take longer than all else that precedes `__main__`.

if TYPE_CHECKING:
    from inspector.analysis.findings import Finding
    from inspector.api.auditing import Forgotten
    from inspector.api.checking import CheckResult, RepairResult
    from inspector.api.comparing import StrategyOutcome
    from inspector.api.drafts import PreparedDraft, RestoredRound
    from inspector.api.explaining import ExplainedContext, Explanation, HeavyBlock
    from inspector.api.exporting import ExportOptions, ExportResult
    from inspector.api.listing import ListedSession, SessionList, list_sessions
    from inspector.api.memories import FoundMemories, Memories, StoredMemory
    from inspector.api.options import CompactOptions
    from inspector.api.plan_editor import PlanEditor
    from inspector.api.playing import Playback
    from inspector.api.plugin import PluginChange, PluginState, check_plugin, install_plugin, uninstall_plugin
    from inspector.api.registries import strategies, summarisers
    from inspector.api.reporting import Report, report
    from inspector.api.requests import PreparedRequest
    from inspector.api.restoring import RemovedRound, RemovedRounds
    from inspector.api.running import Decision, RunningSession
    from inspector.api.searching import SearchHit, SearchResult
    from inspector.api.searching_all import SearchOfAll, SessionHits, search_all
    from inspector.api.secrets import FoundSecret, Secrets
    from inspector.api.session import OpenSession, locate, open, open_to_read
    from inspector.api.settings import load_config
    from inspector.api.showing import ShownRound, ShownRounds
    from inspector.api.simulating import Knobs, Simulation, policies
    from inspector.api.status import Cost, RoundSize, Status, Thresholds
    from inspector.api.summary_editor import SummaryEditor
    from inspector.api.undoing import UndoResult
    from inspector.api.values import as_json_value
    from inspector.api.writing import WriteResult, save_plan
    from inspector.config import Config
    from inspector.errors import BadInput, NothingToDo, Refused
    from inspector.integrity.check import Fault
    from inspector.notices import Notice
    from inspector.plan.plan import Plan
    from inspector.summary.disclosure import Disclosure
    from inspector.summary.losses import Loss
    from inspector.summary.request import JobControl

_NAMES_BY_MODULE = {
    "inspector.analysis.findings": ("Finding",),
    "inspector.api.auditing": ("Forgotten",),
    "inspector.api.checking": ("CheckResult", "RepairResult"),
    "inspector.api.comparing": ("StrategyOutcome",),
    "inspector.api.drafts": ("PreparedDraft", "RestoredRound"),
    "inspector.api.explaining": ("ExplainedContext", "Explanation", "HeavyBlock"),
    "inspector.api.exporting": ("ExportOptions", "ExportResult"),
    "inspector.api.listing": ("ListedSession", "SessionList", "list_sessions"),
    "inspector.api.memories": ("FoundMemories", "Memories", "StoredMemory"),
    "inspector.api.options": ("CompactOptions",),
    "inspector.api.plan_editor": ("PlanEditor",),
    "inspector.api.playing": ("Playback",),
    "inspector.api.plugin": ("PluginChange", "PluginState", "check_plugin", "install_plugin", "uninstall_plugin"),
    "inspector.api.registries": ("strategies", "summarisers"),
    "inspector.api.reporting": ("Report", "report"),
    "inspector.api.requests": ("PreparedRequest",),
    "inspector.api.restoring": ("RemovedRound", "RemovedRounds"),
    "inspector.api.running": ("Decision", "RunningSession"),
    "inspector.api.searching": ("SearchHit", "SearchResult"),
    "inspector.api.searching_all": ("SearchOfAll", "SessionHits", "search_all"),
    "inspector.api.secrets": ("FoundSecret", "Secrets"),
    "inspector.api.session": ("OpenSession", "locate", "open", "open_to_read"),
    "inspector.api.settings": ("load_config",),
    "inspector.api.showing": ("ShownRound", "ShownRounds"),
    "inspector.api.simulating": ("Knobs", "Simulation", "policies"),
    "inspector.api.status": ("Cost", "RoundSize", "Status", "Thresholds"),
    "inspector.api.summary_editor": ("SummaryEditor",),
    "inspector.api.undoing": ("UndoResult",),
    "inspector.api.values": ("as_json_value",),
    "inspector.api.writing": ("WriteResult", "save_plan"),
    "inspector.config": ("Config",),
    "inspector.errors": ("BadInput", "NothingToDo", "Refused"),
    "inspector.integrity.check": ("Fault",),
    "inspector.notices": ("Notice",),
    "inspector.plan.plan": ("Plan",),
    "inspector.summary.disclosure": ("Disclosure",),
    "inspector.summary.losses": ("Loss",),
    "inspector.summary.request": ("JobControl",),
}

__all__ = [
    "BadInput",
    "CheckResult",
    "CompactOptions",
    "Config",
    "Cost",
    "Decision",
    "Disclosure",
    "ExplainedContext",
    "Explanation",
    "ExportOptions",
    "ExportResult",
    "Fault",
    "Finding",
    "Forgotten",
    "FoundMemories",
    "FoundSecret",
    "HeavyBlock",
    "JobControl",
    "Knobs",
    "ListedSession",
    "Loss",
    "Memories",
    "NothingToDo",
    "Notice",
    "OpenSession",
    "Plan",
    "PlanEditor",
    "Playback",
    "PluginChange",
    "PluginState",
    "PreparedDraft",
    "PreparedRequest",
    "Refused",
    "RemovedRound",
    "RemovedRounds",
    "RepairResult",
    "Report",
    "RestoredRound",
    "RoundSize",
    "RunningSession",
    "SearchHit",
    "SearchOfAll",
    "SearchResult",
    "Secrets",
    "SessionHits",
    "SessionList",
    "ShownRound",
    "ShownRounds",
    "Simulation",
    "Status",
    "StoredMemory",
    "StrategyOutcome",
    "SummaryEditor",
    "Thresholds",
    "UndoResult",
    "WriteResult",
    "as_json_value",
    "check_plugin",
    "install_plugin",
    "list_sessions",
    "load_config",
    "locate",
    "open",
    "open_to_read",
    "policies",
    "report",
    "save_plan",
    "search_all",
    "strategies",
    "summarisers",
    "uninstall_plugin",
]

if not TYPE_CHECKING:  # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(module), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
