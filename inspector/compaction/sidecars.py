"""The files that are copied beside a new session."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from inspector import files
from inspector.transcript.outline import REDACTED
from inspector.transcript.redaction import spellings


@contextmanager
def copied(
    pairs: Sequence[tuple[Path, Path]], folder: Path, redactions: Sequence[str] = ()
) -> Iterator[dict[str, str]]:
    """Copies (from, to) and gives the copies' digests by path under `folder`. If the block fails, they go again."""
    digests: dict[str, str] = {}
    try:
        for source, target in pairs:
            if not target.exists():
                data = source.read_bytes()
                for needle in (each for secret in redactions for each in spellings(secret)):
                    data = data.replace(needle, REDACTED.encode())
                files.create(target, [data])
                digests[target.relative_to(folder).as_posix()] = hashlib.sha256(data).hexdigest()
        yield digests
    except BaseException:
        remove(digests, folder)
        raise


def remove(digests: Mapping[str, str], folder: Path) -> None:
    """Removes the copies that are still as we made them, and the folders that this leaves empty."""
    for name, digest in digests.items():
        with suppress(OSError, ValueError):
            path = folder / name
            inside = path.resolve().is_relative_to(folder.resolve()) and path.is_file()
            if inside and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
                path.unlink()
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
