"""Finds text in all that a session holds: history, abandoned branches, subagents and saved tool output."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector.errors import BadInput, Refused
from inspector.transcript import lines
from inspector.transcript.model import BlockKind, Body, Entry, ToolAction
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

_BEFORE, _AFTER = 40, 110
_SAME_IN_ANY_JSON = re.compile(r"[A-Za-z0-9_.,;!?()-]+(?: [A-Za-z0-9_.,;!?()-]+)*")


class Hit(NamedTuple):
    key: int  # of its item
    text: str  # the match with some of what is around it
    live: bool  # whether the model can still see it
    line: int
    where: str


def search(session: Session, text: str) -> list[Hit]:
    """One hit for each block that holds the text, whatever its case, in the order of the file."""
    if not text.strip():
        raise BadInput("there is no text to search for")
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    keys = {entry: item.key for item in session.recorded for entry in item.entries}
    live = {entry: item.key for item in session.live for entry in item.entries}
    hits: dict[object, Hit] = {}
    for entry, bodies in session.read(_candidates(session, text)):
        key = live.get(entry, keys.get(entry, 0))
        for body in bodies:
            if excerpt := _excerpt(body.text, pattern):
                block = body.block
                hit = Hit(key, excerpt, entry in live and block.kind is not BlockKind.ERROR, entry.line, label(body))
                # A copy after a boundary is the same hit.
                same = (key, block.kind, block.call_id, excerpt)
                hits[same] = hit if hit.live or same not in hits else hits[same]
    beside = (hit for entry, path, where in sidecars(session) for hit in _in_sidecar(entry, path, where, text, keys))
    return sorted([*hits.values(), *dict.fromkeys(beside)], key=lambda hit: hit.line)


def label(body: Body) -> str:
    block = body.block
    return (
        f"{block.tool} {block.kind}" if block.kind in (BlockKind.CALL, BlockKind.RESULT) else block.tool or block.kind
    )


def sidecars(session: Session) -> Iterator[tuple[Entry, Path, str]]:
    """The subagents and saved outputs that the session's results point to."""
    pointing = [
        entry
        for entry in session.entries
        for block in entry.blocks[:1]
        if block.spilled or (block.action is ToolAction.AGENT and block.kind is BlockKind.RESULT)
    ]
    seen = set()
    for entry, bodies in session.read(pointing):
        for body in bodies:
            agent = body.agent_id and session.format.subagent_path(session, body.agent_id)
            path = agent or (body.saved_output and session.format.saved_output_path(session, body.saved_output))
            if path and path not in seen:
                seen.add(path)
                yield entry, path, "subagent" if agent else "saved output"


def _in_sidecar(entry: Entry, path: Path, where: str, text: str, keys: dict[Entry, int]) -> Iterator[Hit]:
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    with suppress(Refused, OSError):  # A damaged file beside the session does not stop the search.
        if where == "subagent":
            agent = open_session(path)
            texts = [body.text for _, bodies in agent.read(_candidates(agent, text)) for body in bodies]
        else:
            texts = [path.read_text(encoding="utf-8", errors="replace")]
        excerpts = filter(None, (_excerpt(each, pattern) for each in texts))
        yield from (Hit(keys.get(entry, 0), excerpt, False, entry.line, where) for excerpt in excerpts)


def _candidates(session: Session, text: str) -> Sequence[Entry]:
    """The entries whose bytes hold the longest part of the text that JSON cannot spell in two ways."""
    needle = max(_SAME_IN_ANY_JSON.findall(text), key=len, default="").lower().encode()
    with lines.open_transcript(session.path) as file:

        def holds(entry: Entry) -> bool:
            file.seek(entry.offset)
            return needle in file.read(entry.length).lower()

        return [entry for entry in session.entries if entry.blocks and holds(entry)]


def _excerpt(text: str, pattern: re.Pattern[str]) -> str:
    if not (match := pattern.search(text)):
        return ""
    start, end = max(match.start() - _BEFORE, 0), match.end() + _AFTER
    return "…" * (start > 0) + text[start:end].strip() + "…" * (end < len(text))
