"""Does a whole compaction in one call: it prepares a draft, summarises, saves the plan, counts and writes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from inspector import files
from inspector.api import summarising, writing
from inspector.api.drafts import PreparedDraft
from inspector.api.options import OFFLINE_SUMMARISER, CompactOptions, refuse_unused_model
from inspector.api.preparing import load_plan, prepare
from inspector.api.requests import Breakers
from inspector.api.running import RunningSession
from inspector.api.writing import WriteResult
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput, Refused
from inspector.notices import Notice, OnNotice
from inspector.plan import edits
from inspector.summary.disclosure import Disclosure
from inspector.summary.request import JobControl
from inspector.transcript.destination import serialiser_for


@dataclass(frozen=True, kw_only=True)
class Destination:
    """Where the result of a compaction goes. By default it is a new session in the client's own folder."""

    output: Path | None = None  # this new file instead
    in_place: bool = False  # the end of the session's own file instead
    running: bool = False  # the running session instead, through the plugin
    dry_run: bool = False  # nowhere; only report
    plan_file: Path | None = None  # where the plan is saved as well


class _RedactFirst(Exception):
    """The user has seen that secrets would be sent, and wants them redacted."""


class _NoticeLog:
    """Passes each notice on once, as soon as it arises, and keeps all of them for the result."""

    def __init__(self, on_notice: OnNotice, ask_to_redact: Callable[[], bool] | None = None) -> None:
        self.notices: list[Notice] = []
        self._on_notice, self._ask_to_redact = on_notice, ask_to_redact

    def add(self, code: str, text: str) -> None:
        self.extend([Notice(code, text)])

    def extend(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            if notice not in self.notices:
                self.notices.append(notice)
                self._on_notice(notice)

    def disclose(self, disclosure: Disclosure | None) -> None:
        """Say what is about to be sent. Raises if it holds secrets that the user wants redacted."""
        if disclosure:
            self.add("sending", disclosure.text)
        if disclosure and disclosure.secrets:
            self.add("sending_secrets", disclosure.about_secrets)
            if self._ask_to_redact and self._ask_to_redact():
                if any(notice.code == "cost" for notice in self.notices):
                    # Starting again would pay for the summary twice. A refusal keeps it.
                    raise Refused("stopped before the secrets were sent", code="secrets_not_sent")
                raise _RedactFirst

    def show_progress(self, text: str) -> None:
        self._on_notice(Notice("progress", text))


def compact(
    workspace: Workspace,
    options: CompactOptions,
    destination: Destination,
    exact: bool,
    breakers: Breakers,
    on_notice: OnNotice,
    ask_to_redact: Callable[[], bool] | None = None,
) -> WriteResult:
    """Compact the session as the options say, and return what was written.

    Text leaves the machine only for a model summariser or an `exact` count, and `on_notice` is told before it does.
    Everything that could refuse the write is checked before a summary is paid for. `breakers` count each summariser's
    failures, and pause one that keeps failing. A plan file is saved even on a dry run.

    `ask_to_redact` is called before secrets are sent. If it returns True, the compaction starts again and redacts them.

    Raises `Refused` (or its subclass `BadInput`) or `OSError`. No transcript has changed then, and a summary that was
    paid for is kept in the data folder.
    """
    try:
        log = _NoticeLog(on_notice, None if options.redact_secrets else ask_to_redact)
        return _compact(workspace, options, destination, exact, breakers, log)
    except _RedactFirst:
        options = msgspec.structs.replace(options, redact_secrets=True)
        return _compact(workspace, options, destination, exact, breakers, _NoticeLog(on_notice))


def _compact(
    workspace: Workspace,
    options: CompactOptions,
    destination: Destination,
    exact: bool,
    breakers: Breakers,
    log: _NoticeLog,
) -> WriteResult:
    summariser = _summariser_to_run(workspace, options)
    serialiser_for(workspace.session)  # This raises if the session is read-only.
    if destination.running:
        if destination.output or destination.in_place:
            raise BadInput("a plan goes either to the running session or to a file, not both")
        RunningSession(workspace.session, workspace.config).check_can_apply()
    if options.plan is not None and destination.in_place and load_plan(options.plan).basis != workspace.context.basis:
        raise edits.stale(workspace.session.path)
    draft = prepare(workspace, options)
    writing.check_write(draft, destination.in_place)
    log.extend(draft.planning_notices)
    if destination.output and not destination.dry_run:
        files.refuse_existing(destination.output)
    elif not (destination.in_place or destination.dry_run):
        serialiser_for(workspace.session).check_can_register(workspace.session, workspace.config)
    if exact:
        summarising.request_count(draft)  # This raises if the API cannot count it.

    # Notes stand in for a summary. A summariser overrides them if this call names it, but not if the config does.
    uses_notes = bool(draft.plan.notes) and options.summarizer is None
    if not summariser or not draft.plan.summarised or uses_notes:
        return _finish(draft, destination, exact, options.summary is not None, log)

    request = summarising.request_summary(draft, breakers, summariser)
    log.disclose(request.disclosure)
    draft = request.run(JobControl(on_status=log.show_progress))
    log.extend(draft.planning_notices)
    try:
        return _finish(draft, destination, exact, True, log)
    except (Refused, OSError):
        from inspector.api.saved_drafts import keep_text

        log.add("summary_kept", f"The summary that you paid for is kept: {keep_text(draft.summary, workspace.config)}")
        raise


def _summariser_to_run(workspace: Workspace, options: CompactOptions) -> str:
    """Return the name of the summariser that must replace the offline summary, or "" if there is none."""
    name = options.summarizer or workspace.config.summary.summarizer
    if name != OFFLINE_SUMMARISER and options.summary is None:
        return name
    refuse_unused_model(options.model)
    return ""


def _finish(
    draft: PreparedDraft, destination: Destination, exact: bool, has_special_summary: bool, log: _NoticeLog
) -> WriteResult:
    """Save the plan, count and write. A special summary is one that the saved plan would not give again."""
    if destination.plan_file:
        log.extend(writing.save_plan(draft.plan, destination.plan_file))
        if draft.plan.summarised and has_special_summary:
            log.add("plan_lacks_summary", "A saved plan holds no summary: ask for the same summary when you apply it.")
    log.extend(draft.notices)  # What a write does beyond the request is said before it happens.
    exact_tokens = _count(draft, log) if exact else None
    if destination.dry_run:
        result = writing.dry_run(draft)
    elif destination.running:
        result = writing.apply_to_running(draft)
    else:
        result = writing.write(draft, destination.output, destination.in_place)
    log.extend(result.notices)
    return msgspec.structs.replace(result, exact_tokens=exact_tokens, notices=tuple(log.notices))


def _count(draft: PreparedDraft, log: _NoticeLog) -> int:
    request = summarising.request_count(draft)
    log.disclose(request.disclosure)
    tokens = request.run()
    log.add("exact_count", summarising.describe_count(tokens))
    return tokens
