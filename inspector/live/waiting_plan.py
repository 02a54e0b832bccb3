"""Holds the plan that the user has confirmed for a running session, until the session's next compaction takes it.

The plugin watches for the file, and starts a compaction when it appears. An autosaved draft never gets here.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from inspector import files
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript import live_files, safe_json
from inspector.transcript.lines import encode

if TYPE_CHECKING:
    from inspector.compaction.draft import Draft
    from inspector.compaction.workspace import Workspace


class _Stored(msgspec.Struct, kw_only=True):
    """A stored format: see docs/formats.md."""

    version: Literal[1] = 1
    plan: dict[str, Any]
    own_summary: str = ""
    sections: tuple[str, ...] = ()
    generated: tuple[str, ...] | None = None  # the sections before the user edited them


def path_of(transcript: Path, config: Config) -> Path:
    """Return the file that exists while a plan is waiting."""
    return live_files.folder_of(transcript, config) / "plan.json"


def confirm(draft: "Draft") -> None:
    """Make this the plan that waits, in place of any other. Raises `Refused` if it cannot be stored."""
    from inspector.plan import plan_file

    stored = _Stored(plan=plan_file.to_json(draft.plan))
    if isinstance(draft.summary, str):
        stored.own_summary = draft.summary
    else:
        stored.sections, stored.generated = draft.summary.sections, draft.summary.generated
    files.replace(path_of(draft.workspace.session.path, draft.workspace.config), encode(msgspec.to_builtins(stored)))


def withdraw(transcript: Path, config: Config) -> bool:
    """Delete the waiting plan, and return whether there was one."""
    try:
        path_of(transcript, config).unlink()
    except FileNotFoundError:
        return False
    return True


def take(workspace: "Workspace") -> "Draft | None":
    """Return the waiting plan as a draft that also keeps the rounds since, or None. After this it waits no longer.

    Raises `Refused` if it has gone stale or cannot be read. Its file stays under another name until the next plan is
    taken, because it may hold a summary that the user wrote.
    """
    path = path_of(workspace.session.path, workspace.config)
    try:
        taken = path.replace(path.with_name("last-plan.json"))
    except FileNotFoundError:
        return None
    try:
        stored = msgspec.convert(safe_json.loads(taken.read_bytes()), _Stored)
    except (ValueError, msgspec.ValidationError) as error:
        raise Refused(f"it cannot be read: {error}") from error
    return _draft_of(stored, workspace)


def _draft_of(stored: _Stored, workspace: "Workspace") -> "Draft":
    # The band needs only `path_of`, and must not pay for these.
    from inspector.compaction.arrivals import caught_up
    from inspector.compaction.draft import Draft
    from inspector.plan import plan_file
    from inspector.summary.sections import TITLES, Summary

    plan, context = plan_file.from_json(stored.plan), workspace.context
    if plan.redactions or not {len(stored.sections), len(stored.generated or ())} <= {0, len(TITLES)}:
        raise Refused("it is not one that can be applied to a running session")
    plan, _ = caught_up(plan, workspace)
    plan_file.validate(plan, context)
    return Draft(workspace, plan, Summary(stored.sections, stored.generated) if stored.sections else stored.own_summary)
