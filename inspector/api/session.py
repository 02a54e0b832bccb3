"""An open session: the one object through which scripts, the command line and the app work on a transcript.

Its methods import what they need when they are called, so that a status bar does not pay for the summariser.
docs/api.md has examples.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.api.settings import load_config
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.notices import Notice, OnNotice, ignore_notice
from inspector.tokens.context_status import ContextStatus, measure_context
from inspector.transcript import discovery
from inspector.transcript.discovery import holds_sessions as holds_sessions
from inspector.transcript.reader import Progress, Reader, check_is_transcript
from inspector.transcript.session import Session
from inspector.transcript.unfamiliar import about_unfamiliar

if TYPE_CHECKING:
    import threading

    from inspector.analysis.findings import Finding
    from inspector.api.auditing import Forgotten
    from inspector.api.checking import CheckResult, RepairResult
    from inspector.api.comparing import StrategyOutcome
    from inspector.api.drafts import PreparedDraft
    from inspector.api.explaining import Explanation
    from inspector.api.exporting import ExportOptions, ExportResult
    from inspector.api.memories import FoundMemories
    from inspector.api.options import CompactOptions
    from inspector.api.requests import Breakers, PreparedRequest
    from inspector.api.restoring import RemovedRounds
    from inspector.api.running import RunningSession
    from inspector.api.searching import SearchResult
    from inspector.api.secrets import Secrets
    from inspector.api.showing import ShownRounds
    from inspector.api.simulating import Knobs, Simulation
    from inspector.api.status import RoundSize, Status
    from inspector.api.undoing import UndoResult
    from inspector.api.writing import WriteResult
    from inspector.compaction.workspace import Workspace
    from inspector.tokens.block_sizes import BlockSizes

_Path = str | PathLike[str]
_MOST_DAMAGE_LISTED = 5


def open(
    path_or_id: _Path, config: Config | None = None, *, window: int | None = None, progress: Progress | None = None
) -> OpenSession:
    """Read a transcript, given by its path, its session id or the start of that id.

    `config` defaults to the user's settings, and `window` replaces the inferred context window. `progress` is called
    with the share of the file that has been read. Raises `BadInput` if there is no such transcript.
    """
    config = (config or load_config()).with_window(window)
    reader = Reader(locate(path_or_id, config))
    return OpenSession(reader, reader.read(progress), config)


def locate(path_or_id: _Path, config: Config | None = None) -> Path:
    """Return the file that a path, a session id or the start of one stands for, without reading it."""
    return discovery.locate(os.fspath(path_or_id), config or load_config())


def open_to_read(path_or_id: _Path, config: Config | None = None) -> OpenSession:
    """Like `open`, but an id may also be that of a deleted session to which we have kept a link."""
    config = config or load_config()
    try:
        path = locate(path_or_id, config)
    except BadInput:
        from inspector.transcript import kept_sources

        link = kept_sources.find(os.fspath(path_or_id), config)
        if link is None:
            raise
        path = link
    return open(path, config)


def locate_transcript(path_or_id: _Path, config: Config) -> Path:
    """Like `locate`, but also raise `BadInput` unless the file begins as a transcript does."""
    path = locate(path_or_id, config)
    check_is_transcript(path)
    return path


def client_folders(config: Config) -> list[Path]:
    """Return the folders in which the supported clients keep their sessions."""
    return discovery.session_folders(config)


class OpenSession:
    """A transcript as it was at one moment. It never changes, so threads can share it; `refreshed` gives a later one.

    A round is one request to the model, numbered from 1. Methods print nothing, and raise `Refused` when they fail.
    """

    def __init__(self, reader: Reader, transcript: Session, config: Config, earlier: OpenSession | None = None) -> None:
        self.transcript, self.config = transcript, config
        self._reader = reader
        # Block sizes that are known already make those of a grown file cheap. Only they are kept of the earlier one.
        self._earlier_sizes = earlier.workspace.block_sizes if earlier and "workspace" in vars(earlier) else None
        if earlier:
            self.breakers = earlier.breakers

    @property
    def path(self) -> Path:
        return self.transcript.path

    @property
    def notices(self) -> list[Notice]:
        """Warnings about unreadable lines, a client that is newer than we know, and what would stop a resume."""
        from inspector.integrity.warnings import resume_warnings

        damage = self.transcript.damage
        texts = [f"warning: line {line.line} {line.detail}" for line in damage[:_MOST_DAMAGE_LISTED]]
        if len(damage) > _MOST_DAMAGE_LISTED:
            texts.append(f"warning: and {len(damage) - _MOST_DAMAGE_LISTED:,} more; `inspector check` lists them")
        damaged = [Notice("damaged_line", text) for text in texts]
        transcript = self.transcript
        return damaged + transcript.storage_notices + about_unfamiliar(transcript) + resume_warnings(transcript)

    @property
    def read_only_reason(self) -> str:
        """Why nothing can be written from this session, or "" if it can."""
        from inspector.transcript.destination import serialiser_for

        try:
            serialiser_for(self.transcript)
        except Refused as refusal:
            return str(refusal)
        return ""

    @property
    def has_write_of_ours(self) -> bool:
        """Whether inspector has written to the file, so that there may be something to undo."""
        return self.transcript.header.provenance is not None

    @property
    def running(self) -> RunningSession:
        """The session in the client that may have it open, and what the plugin does there."""
        from inspector.api.running import RunningSession

        return RunningSession(self.transcript, self.config)

    @cached_property
    def workspace(self) -> Workspace:
        """The transcript with the size of every block, which planning needs."""
        from inspector.compaction.workspace import Workspace

        return Workspace(self._reader, self.transcript, self.config, self._earlier_sizes)

    @property
    def block_sizes(self) -> BlockSizes:
        """The tokens of every block, and the status of the context that they add up to."""
        return self.workspace.block_sizes

    @cached_property
    def breakers(self) -> Breakers:
        """The counts of failed requests to models. Later snapshots of this session share them."""
        from inspector.api.requests import Breakers

        return Breakers()

    @cached_property
    def _context(self) -> ContextStatus:
        return measure_context(self.transcript, self.config)

    def refreshed(self, config: Config | None = None, progress: Progress | None = None) -> OpenSession:
        """Return the session as its file is now, reading only what is new. If nothing changed, that is this object."""
        transcript, config = self._reader.read(progress), config or self.config
        if transcript is self.transcript and config == self.config:
            return self
        return OpenSession(self._reader, transcript, config, earlier=self)

    def follow(self, stop: threading.Event) -> Iterator[OpenSession]:
        """Yield a new snapshot whenever the file has changed, until `stop` is set. This blocks between changes."""
        from inspector.api.viewing import changes_to

        latest = self.refreshed()
        if latest is not self:
            yield latest
        for _ in changes_to(self.path, stop):
            earlier, latest = latest, latest.refreshed()
            if latest is not earlier:
                yield latest

    def status(self, *, subagents: bool = True) -> Status:
        """Return how full the context is, where the client's thresholds lie, and what the session has cost.

        `subagents=False` is quicker, because it does not read the subagents' transcripts for their cost.
        """
        from inspector.api.status import status_of

        return status_of(self._context, subagents)

    def rounds(self) -> list[RoundSize]:
        """Return the tokens of every round, history included."""
        from inspector.api.status import round_sizes

        return round_sizes(self._context)

    def describe_round(self, number: int) -> str:
        """Return a few words about what a round did: its first tool call, or else what it said."""
        from inspector.analysis.labels import item_label

        if not 1 <= number <= len(self.transcript.rounds):
            raise BadInput(f"there is no round {number}; the session has {len(self.transcript.rounds)}")
        return item_label(self.transcript.item(number))

    def explain(self, round: int | None = None) -> Explanation:
        """Give the verdict on the session, and break down the context of a round, by default the next request."""
        from inspector.api.explaining import explain

        return explain(self.workspace, round)

    def findings(self) -> list[Finding]:
        """List what went wrong in the session, as `explain` does."""
        from inspector.analysis.findings import find_findings

        return find_findings(self.workspace)

    def search(self, text: str) -> SearchResult:
        """Find text literally, in any case, in the history, the files beside the transcript and its sources too."""
        from inspector.api.searching import search

        return search(self.transcript, text, self.config)

    def secrets(self) -> Secrets:
        """Find the likely keys and passwords in all that a write could copy. What is `found` is masked."""
        from inspector.api.secrets import Secrets

        return Secrets(self.transcript, self.config)

    def forgot(self, summary: int | None = None) -> Forgotten:
        """List what the file's n-th summary, by default its last, left out."""
        from inspector.api.auditing import forgot

        return forgot(self.transcript, self.config, summary)

    def forgot_at(self, key: int) -> Forgotten:
        """The same for the compaction nearest before the round with that number."""
        from inspector.api.auditing import forgot_at

        return forgot_at(self.transcript, self.config, key)

    def compare(self) -> list[StrategyOutcome]:
        """Return what each strategy would leave."""
        from inspector.api.comparing import try_strategies

        return [outcome for outcome, _ in try_strategies(self.workspace)]

    def simulate(self, policies: Sequence[str] = (), knobs: Knobs | None = None) -> list[Simulation]:
        """Replay the session's growth under these compaction policies, by default the usual ones."""
        from inspector.api.simulating import simulate

        return simulate(self.workspace, policies, knobs)

    def export(self, output: _Path, with_text: bool = False) -> list[Notice]:
        """Create an HTML or SVG file with the chart and findings. It quotes the session only `with_text`."""
        from inspector.api.searching import stopped_by_redaction
        from inspector.export import export

        export(self.workspace, Path(output), with_text)
        created_by = self.transcript.header.created_by
        return [stopped_by_redaction()] if created_by and created_by.redacts else []

    def export_conversation(
        self, output: _Path, options: ExportOptions | None = None, draft: PreparedDraft | None = None
    ) -> ExportResult:
        """Create a Markdown or HTML file with the conversation, secrets masked. With a draft, it follows that plan."""
        from inspector.api.exporting import export_conversation

        return export_conversation(self.workspace, Path(output), options, draft)

    def show(self, first: int, last: int | None = None) -> ShownRounds:
        """Return these rounds in full, history included."""
        from inspector.api.showing import show

        return show(self.transcript, first, first if last is None else last, self.config)

    def prepare(self, options: CompactOptions) -> PreparedDraft:
        """Return the draft of a compaction, to be looked at before `write`. This sends nothing and writes nothing."""
        from inspector.api.preparing import prepare

        return prepare(self.workspace, options)

    def request_summary(
        self, draft: PreparedDraft, summarizer: str = "", model: str = ""
    ) -> PreparedRequest[PreparedDraft]:
        """Return a request that, when run, gives the draft with a summary by the chosen summariser."""
        from inspector.api.summarising import request_summary

        return request_summary(draft, self.breakers, summarizer, model)

    def request_count(self, draft: PreparedDraft) -> PreparedRequest[int]:
        """Return a request that, when run, has the model API count the tokens of the draft's messages."""
        from inspector.api.summarising import request_count

        return request_count(draft)

    def request_memories(
        self, summarizer: str = "offline", model: str = "", redact: Sequence[str] = ()
    ) -> PreparedRequest[FoundMemories]:
        """Return a request that, when run, finds and stores the session's memories, without the texts in `redact`."""
        from inspector.api.memories import request_extraction

        return request_extraction(self.transcript, self.config, self.breakers, summarizer, model, redact)

    def write(
        self, draft: PreparedDraft, output: _Path | None = None, *, in_place: bool = False, dry_run: bool = False
    ) -> WriteResult:
        """Write a draft of this session: as a new session, to the new file `output`, or onto its own end.

        The result is read back and verified before it appears. A refused write changes nothing.
        """
        from inspector.api import writing

        draft.check_prepared_for(self.path)
        return writing.dry_run(draft) if dry_run else writing.write(draft, _optional_path(output), in_place)

    def compact(
        self,
        options: CompactOptions,
        output: _Path | None = None,
        *,
        in_place: bool = False,
        running: bool = False,
        dry_run: bool = False,
        save_plan: _Path | None = None,
        exact: bool = False,
        on_notice: OnNotice = ignore_notice,
        ask_to_redact: Callable[[], bool] | None = None,
    ) -> WriteResult:
        """Prepare, summarise and write in one call, as the command `compact` does.

        A model summariser or an `exact` count sends text, and `on_notice` is told before that happens. If that text
        holds secrets, `ask_to_redact` is called, and they are redacted first if it returns True.
        """
        from inspector.api.compacting import Destination, compact

        destination = Destination(
            output=_optional_path(output),
            in_place=in_place,
            running=running,
            dry_run=dry_run,
            plan_file=_optional_path(save_plan),
        )
        return compact(self.workspace, options, destination, exact, self.breakers, on_notice, ask_to_redact)

    def removed_rounds(self, rounds: Sequence[int] = (), query: str | None = None) -> RemovedRounds:
        """List the rounds that compactions removed: all, or those with these numbers or the best matches."""
        from inspector.api.restoring import removed_rounds

        return removed_rounds(self.workspace, rounds, query)

    def prepare_restore(self, rounds: Sequence[int] = (), query: str | None = None) -> PreparedDraft:
        """Return a draft for `write` that brings removed rounds back, by default those of the last compaction."""
        from inspector.api.restoring import prepare_restore

        return prepare_restore(self.workspace, rounds, query)

    def undo(self) -> UndoResult:
        """Take back inspector's last write to this file, unless that would lose later work."""
        from inspector.api.undoing import undo

        return undo(self.path, self.config)

    def check(self) -> CheckResult:
        """Find damage in the transcript."""
        from inspector.api.checking import check

        return check(self.transcript)

    def repair(self, output: _Path | None = None, branch: int | None = None) -> RepairResult:
        """Write a mended copy, as a new session or to the new file `output`.

        With `branch`, the copy resumes the branch that holds the message on that line of the file.
        """
        from inspector.api.checking import repair

        return repair(self.transcript, self.config, _optional_path(output), branch)


def _optional_path(path: _Path | None) -> Path | None:
    return None if path is None else Path(path)
