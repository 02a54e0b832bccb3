"""Keeps a hard link to the source of each written session, so that its history outlives the client's clean-up.

A *source* is the transcript that a session was written from. Each link has a folder in the data folder, named after
the id of its write. Beside the link lies a note that says which session needs it. A link takes no extra disk space
while the source exists. docs/formats.md describes the files.
"""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.config import Config
from inspector.transcript import lines
from inspector.transcript.discovery import find_sessions, session_folders
from inspector.transcript.model import UUID
from inspector.transcript.provenance import Provenance

VERSION = 1
_NOTE = "link.json"


class _Link(NamedTuple):
    folder: Path
    session_path: str  # of the written session
    session_id: str
    source_id: str


def link_of(write: Provenance, config: Config) -> Path | None:
    """Return where the link to the source of this write is, if it was ever made. None means that it cannot be."""
    if not UUID.fullmatch(write.write_id):  # The id comes from a transcript, and must not lead anywhere else.
        return None
    name = write.source_id if UUID.fullmatch(write.source_id) else "source"
    suffix = lines.COMPRESSED_SUFFIX if write.source_path.endswith(lines.COMPRESSED_SUFFIX) else ".jsonl"
    return _folder(config) / write.write_id / f"{name}{suffix}"


def keep(
    write: Provenance, session_path: Path, session_id: str, config: Config, earlier_files: Iterable[Path] = ()
) -> Path:
    """Link to the source of a write and to the earlier files that it continues, and return the link to the source.

    Raises `Refused` or `OSError`, and then leaves nothing.
    """
    link = link_of(write, config)
    assert link is not None
    note = {
        "version": VERSION,
        "session_path": str(session_path),
        "session_id": session_id,
        "source_id": write.source_id,
    }
    try:
        # The note comes first, so that there is never a link that a redaction would not find.
        files.create(link.with_name(_NOTE), [json.dumps(note).encode()])
        os.link(os.path.realpath(write.source_path), link)
        for path in earlier_files:  # They keep their names, by which they are found beside the source.
            os.link(path.resolve(), link.with_name(path.name))
    except BaseException:
        shutil.rmtree(link.parent, ignore_errors=True)
        raise
    return link


def find(id_prefix: str, config: Config) -> Path | None:
    """Return a link to the one source whose id starts like this, or None if there is none or more than one."""
    folders = {link.source_id: link.folder for link in _links(config)}
    ids = [source_id for source_id in folders if UUID.fullmatch(source_id) and source_id.startswith(id_prefix)]
    if len(ids) != 1:
        return None
    return next(filter(Path.is_file, (folders[ids[0]] / f"{ids[0]}{suffix}" for suffix in lines.SUFFIXES)), None)


def prune(config: Config) -> None:
    """Remove the links that no existing session needs, either directly or through another link."""
    links = _links(config)
    needed = [link for link in links if os.path.lexists(link.session_path)]
    if len(needed) < len(links):  # A session may only have moved to another of the clients' folders.
        names = " ".join(file.path.stem for file in find_sessions(session_folders(config)))
        needed = [link for link in links if link in needed or link.session_id in names]
    needed_ids = _with_ancestors((link.session_id for link in needed), links)
    _remove(link for link in links if link.session_id not in needed_ids)


def remove_ancestry(session_ids: Iterable[str], config: Config) -> int:
    """Remove every link to these sessions and to those that they were written from. Return how many there were."""
    links = _links(config)
    ancestry = _with_ancestors(session_ids, links)
    doomed = [link for link in links if link.source_id in ancestry or _continues_one_of(ancestry, link)]
    _remove(doomed)
    return len(doomed)


def _continues_one_of(session_ids: set[str], link: _Link) -> bool:
    """Return whether the link's folder also holds a file of one of these sessions, as that of a fork does."""
    names = " ".join(path.name for path in link.folder.glob("*.jsonl*"))
    return any(session_id in names for session_id in session_ids if UUID.fullmatch(session_id))


def _with_ancestors(session_ids: Iterable[str], links: list[_Link]) -> set[str]:
    ids = set(session_ids)
    while sources := {link.source_id for link in links if link.session_id in ids} - ids:
        ids |= sources
    return ids


def _links(config: Config) -> list[_Link]:
    """Return the links whose notes this release can read. Any others are left alone."""
    links = []
    for path in _folder(config).glob(f"*/{_NOTE}"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            note = json.loads(path.read_bytes())
            if note["version"] <= VERSION:
                links.append(_Link(path.parent, *(str(note[key]) for key in _Link._fields[1:])))
    return links


def _remove(links: Iterable[_Link]) -> None:
    for link in links:
        shutil.rmtree(link.folder, ignore_errors=True)


def _folder(config: Config) -> Path:
    return config.data_folder / "sources"
