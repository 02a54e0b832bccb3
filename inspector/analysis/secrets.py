"""Finds the likely secrets in all that a write could copy from a session.

That is more than the model reads. It is every string of every record, including history, the copies that a client
keeps for its own screen, and records of unknown types. It is also the *sidecars*: subagents' transcripts, and outputs
that were too large to send. `inspector.credentials` decides what looks like a secret.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from inspector.analysis.search import describe_block, keys_of_entries, sidecars_of
from inspector.config import Config
from inspector.credentials import Masker, find_credentials, hint_at, texts_to_remove
from inspector.credentials.known import KnownSecrets
from inspector.credentials.string_set import StringSet
from inspector.errors import Refused
from inspector.text import ESCAPE_SEQUENCE
from inspector.transcript.ancestry import ancestors
from inspector.transcript.model import PENDING_KEY
from inspector.transcript.redaction import texts_in_line
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of
from inspector.transcript.storage.base import Contents

_BETWEEN_TEXTS = "\n-----\n"  # No credential reaches across this, not even a private key.
_CHARS_PER_BATCH = 2**18  # The detector is much quicker on one long text than on many short ones.
_MOST_SCANS_KEPT = 256
_METADATA = "metadata"  # what holds a secret in a record that is no message, such as a title


@dataclass(frozen=True)
class Secret:
    """One likely secret, however often it occurs."""

    kind: str  # such as "github_token" or "password"
    hint: str  # enough to recognise it by, and too little to use
    key: int  # where it first occurs: a round's number, below 0 for a summary, or 0 for the unanswered prompt
    where: str  # what holds it there, such as "user", "Bash result" or "subagent"
    live: bool  # whether a resume would send it to the model
    records: int  # how many records and saved outputs hold it
    texts: tuple[str, ...] = field(repr=False)  # what a redaction must take out; a private key has one for each line


class _Sighting(NamedTuple):
    offset: int  # of the line that holds it
    kind: str
    hint: str
    texts: tuple[str, ...]


class _Scan(NamedTuple):
    """What the lines before `end` hold. The fingerprint tells whether those lines are still the same."""

    end: int
    fingerprint: Hashable
    sightings: list[_Sighting]


class _Place(NamedTuple):
    key: int
    where: str
    live: bool


# The app asks again whenever a session has grown, and then only the new lines are scanned.
_scans: dict[Path, _Scan] = {}
_maskers: WeakKeyDictionary[Session, Masker] = WeakKeyDictionary()


def find_secrets(session: Session, config: Config) -> list[Secret]:
    """Return each likely secret once, in the order of the file. Raises `Refused` if the file can no longer be read.

    `config` says where to look for a source of the session that has moved.
    """
    groups: dict[str, list[tuple[_Sighting, _Place]]] = {}
    for sighting, place in (*_in_transcript(session, config), *_in_sidecars(session)):
        groups.setdefault(sighting.texts[0], []).append((sighting, place))
    secrets = []
    for group in groups.values():
        first, place = next((pair for pair in group if pair[1].where != _METADATA), group[0])
        texts = tuple(dict.fromkeys(text for sighting, _ in group for text in sighting.texts))
        live = any(other.live for _, other in group)
        secrets.append(Secret(first.kind, first.hint, place.key, place.where, live, len(group), texts))
    return secrets


def texts_of(secrets: Iterable[Secret]) -> list[str]:
    """Return the texts that a plan must redact to take these secrets out."""
    return list(dict.fromkeys(text for secret in secrets for text in secret.texts))


def masker_for(session: Session, config: Config) -> Callable[[str], str]:
    """Return a function that masks the session's secrets in a quotation from it.

    Unlike the detector alone, it also masks a secret that was cut short, or that is quoted without its name.
    """
    if session not in _maskers:
        masker = Masker()
        masker.know(texts_of(find_secrets(session, config)))
        _maskers[session] = masker
    return _maskers[session].mask_quotation


def _in_transcript(session: Session, config: Config) -> Iterator[tuple[_Sighting, _Place]]:
    with session.storage.open() as contents:
        sightings = _scanned(session.path, contents, session.length)
    sightings = sorted([*sightings, *_inherited(session, config, sightings)], key=attrgetter("offset"))
    keys = keys_of_entries(session) if sightings else {}
    live = {entry for item in session.live for entry in item.entries} if sightings else set()
    by_offset = {entry.offset: entry for entry in keys}
    for offset, group in groupby(sightings, key=attrgetter("offset")):
        in_line = list(group)
        entry = by_offset.get(offset)
        if entry is None:
            yield from ((sighting, _Place(_key_near(session, offset), _METADATA, False)) for sighting in in_line)
            continue
        _, bodies = next(session.read([entry]))
        wanted = StringSet(sighting.texts[0] for sighting in in_line)
        first_holders = {text: body.block for body in reversed(bodies) for _, text in wanted.occurrences(body.text)}
        for sighting in in_line:
            holder = first_holders.get(sighting.texts[0])
            if holder is None:
                yield sighting, _Place(keys[entry], "screen copy", False)
            else:
                yield sighting, _Place(keys[entry], describe_block(holder), entry in live)


def _inherited(session: Session, config: Config, own: list[_Sighting]) -> Iterator[_Sighting]:
    """Yield the places that hold a secret which only a source of the session shows to be one.

    The round with `DB_PASSWORD=…` may have been summarised away, while a kept round has the bare password.
    """
    known = {sighting.texts for sighting in own}
    wanted: dict[tuple[str, ...], _Sighting] = {}
    for source in ancestors(session, config):
        with source.storage.open() as contents:
            sightings = _scanned(source.path, contents, source.length)
        sightings += (sighting for sighting, _ in _in_sidecars(source))
        wanted |= {sighting.texts: sighting for sighting in sightings if sighting.texts not in known}
    if not wanted:
        return
    inherited = list(wanted.values())
    positions_by_text: dict[str, list[int]] = {}
    for position, sighting in enumerate(inherited):
        for text in sighting.texts:
            positions_by_text.setdefault(text, []).append(position)
    index = KnownSecrets(positions_by_text)
    with session.storage.open() as contents:
        for offset, line in _lines_between(contents, contents.start, session.length):
            held = {position for text in index.held_by(line) for position in positions_by_text[text]}
            yield from (inherited[position]._replace(offset=offset) for position in sorted(held))


def _key_near(session: Session, offset: int) -> int:
    position = bisect_right(session.entries, offset, key=attrgetter("offset"))
    return session.round_at_line(session.entries[position - 1].line if position else 0)


def _in_sidecars(session: Session) -> Iterator[tuple[_Sighting, _Place]]:
    sidecars = list(sidecars_of(session))
    keys = keys_of_entries(session) if sidecars else {}
    for entry, path, is_subagent in sidecars:
        key = keys.get(entry, PENDING_KEY)
        place = _Place(key, "subagent" if is_subagent else "saved output", False)
        with suppress(Refused, FileNotFoundError):
            if is_subagent:
                with storage_of(path).open() as contents:
                    sightings = _scanned(path, contents, contents.end)
            else:
                sightings = _sightings_in([(0, path.read_text(encoding="utf-8", errors="replace"))])
            yield from ((sighting, place) for sighting in sightings)


def _scanned(path: Path, contents: Contents, end: int) -> list[_Sighting]:
    """Return what the lines before the offset `end` hold."""
    scan = _scans.get(path)
    if scan is None or scan.end > end or contents.fingerprint(scan.end) != scan.fingerprint:
        scan = _Scan(contents.start, None, [])
    sightings = list(scan.sightings)
    batch: list[tuple[int, str]] = []
    chars, scanned_until = 0, end
    for offset, line in _lines_between(contents, scan.end, end):
        batch.append((offset, _BETWEEN_TEXTS.join(texts_in_line(line))))
        chars += len(batch[-1][1])
        scanned_until = end if line.endswith(b"\n") else offset  # The rest of that line may yet come.
        if chars > _CHARS_PER_BATCH:
            sightings += _sightings_in(batch)
            batch, chars = [], 0
    sightings += _sightings_in(batch)
    if len(_scans) >= _MOST_SCANS_KEPT:
        _scans.clear()
    settled = [sighting for sighting in sightings if sighting.offset < scanned_until]
    _scans[path] = _Scan(scanned_until, contents.fingerprint(scanned_until), settled)
    return sightings


def _lines_between(contents: Contents, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    for offset, run in contents.runs(start):
        for line in run:
            if offset >= end:
                return
            yield offset, line
            offset += len(line)


def _sightings_in(batch: list[tuple[int, str]]) -> list[_Sighting]:
    """Return one sighting for each secret in each of the texts, which come with the offsets of their lines."""
    starts = [0]
    for _, text in batch:
        starts.append(starts[-1] + len(text) + len(_BETWEEN_TEXTS))
    joined = _BETWEEN_TEXTS.join(text for _, text in batch)
    sightings: dict[tuple[int, tuple[str, ...]], _Sighting] = {}
    previous_end = 0
    for credential in find_credentials(joined):
        offset, texts = batch[bisect_right(starts, credential.start) - 1][0], texts_to_remove(joined, credential)
        hint = hint_at(joined, credential, previous_end)
        sightings.setdefault((offset, texts), _Sighting(offset, credential.kind, hint, texts))
        previous_end = credential.end
    return [
        *sightings.values(),
        *(each for offset, text in batch if "\x1b" in text for each in _coloured(offset, text)),
    ]


def _coloured(offset: int, text: str) -> Iterator[_Sighting]:
    """Yield the secrets that have colour codes inside them, as those have that `grep --color` prints."""
    plain = ESCAPE_SEQUENCE.sub("", text)
    credentials = {value: found for found in find_credentials(plain) for value in texts_to_remove(plain, found)}
    if not credentials:
        return
    # Where each code was taken out of the plain text, and how many characters went with the codes before it.
    gaps, removed = [], [0]
    for code in ESCAPE_SEQUENCE.finditer(text):
        gaps.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    seen = set(credentials)
    for start, value in sorted(StringSet(credentials).occurrences(plain)):
        end = start + len(value)
        coloured = text[start + removed[bisect_right(gaps, start)] : end + removed[bisect_left(gaps, end)]]
        if coloured not in seen:
            seen.add(coloured)
            yield _Sighting(offset, credentials[value].kind, hint_at(plain, credentials[value]), (coloured,))
