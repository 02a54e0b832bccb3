"""Helpers for tests that watch files being written."""

import os

from inspector.api.saved_drafts import DraftSlot


def settled(path):
    """As if last written long ago, so that an in-place write need not wait."""
    os.utime(path, (0, 0))
    return path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_one_line(outcome, code, cause):
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1), outcome.err
    assert cause in outcome.err


def save_draft(transcript, draft, config):
    """As an editor would that has seen whatever draft was there."""
    slot = DraftSlot(transcript, config)
    slot.load()
    slot.save(draft)
