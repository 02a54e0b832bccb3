"""Helpers for tests that watch files being written."""

import os
import shutil

from inspector.api.saved_drafts import DraftSlot


def settled(path):
    """As if last written long ago, so that an in-place write need not wait."""
    os.utime(path, (0, 0))
    return path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_one_line(outcome, code, cause):
    """The error is one line. Only notices of what a write would have done may precede it."""
    *before, error = outcome.err.splitlines()
    assert (outcome.code, outcome.out) == (code, ""), outcome.err
    assert all(line.startswith(("So that the session can resume", "The source still holds")) for line in before), before
    assert cause in error


def save_draft(transcript, draft, config):
    """As an editor would that has seen whatever draft was there."""
    slot = DraftSlot(transcript, config)
    slot.load()
    slot.save(draft)


def delete_with_its_links(source, config):
    source.unlink()
    shutil.rmtree(config.data_folder / "sources")
