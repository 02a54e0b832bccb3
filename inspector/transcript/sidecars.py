"""Copies and removes sidecars: the files, such as subagents' transcripts, that a new session needs beside it.

They lie in a folder that is named like the session's file without its suffix.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from inspector import files
from inspector.config import Config
from inspector.transcript import locks
from inspector.transcript.redaction import redact_file


@contextmanager
def copied(
    pairs: Sequence[tuple[Path, Path]], session: Path, config: Config, redactions: Sequence[str] = ()
) -> Iterator[dict[str, str]]:
    """Copy each (source, target) pair with the redactions applied, for a block that then writes the file `session`.

    Yields the SHA-256 of each new copy, by its path relative to the session's folder. If the block fails before that
    file exists, the copies are removed. Raises `Refused` if `session` exists already.
    """
    digests: dict[str, str] = {}
    # Two writes to one name make the same copies, and the one that failed would remove those of the other.
    with locks.locked(session, config) if pairs else nullcontext():
        files.refuse_existing(session)
        try:
            for source, target in pairs:
                data = redact_file(source.read_bytes(), redactions)
                if target.is_file() and target.read_bytes() == data:
                    continue  # An earlier write that was killed has left it.
                relative_path = target.relative_to(session.parent).as_posix()
                digests[relative_path] = hashlib.sha256(data).hexdigest()
                files.create(target, [data])
            yield digests
        except BaseException:
            if not os.path.lexists(session):
                remove(digests, session)
            raise


def remove(digests: Mapping[str, str], session: Path) -> None:
    """Remove the sidecars that still have the given SHA-256, and the folders that this leaves empty.

    `digests` is keyed by paths relative to the session's folder. What cannot be removed is left without an error.
    """
    folder = Path(os.path.realpath(session.parent))
    for name, digest in digests.items():
        with suppress(OSError, ValueError):
            path = folder / name
            # The names come from a transcript: no `..` and no link may lead out of the session's own folder.
            if os.path.realpath(path) != str(path) or folder / session.stem not in path.parents:
                continue
            if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
                path.unlink()
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()
