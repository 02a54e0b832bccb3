"""Sizes a written session by the text that it really holds.

`status` is no check on a prediction, because it reads that very figure back from the write's stamp.
"""

from pathlib import Path

import pytest

from inspector.tokens.estimator import Estimator
from inspector.tokens.size import estimate_entries
from inspector.transcript.reader import open_session


def text_tokens(session):
    entries = [entry for item in session.live for entry in item.entries]
    return estimate_entries(session, entries, Estimator.for_model(session.model), setup=False)


def recounted(path, source=None):
    """Returns a value that equals any size near that of the file's live text, counted anew, plus its overhead.

    The usage in the `source` workspace can differ from its text. Any part of that difference may have been kept.
    """
    session = open_session(Path(path))
    text = text_tokens(session)
    low = high = session.header.provenance.overhead + text
    if source:
        difference = source.status.tokens - source.status.overhead - text_tokens(source.session)
        unexplained = sum(item.unseen for item in source.context.items)
        doubt = source.status.overhead // 10  # The overhead is an estimate too, and rounds may come from history.
        low, high = low + min(difference - unexplained, 0) - doubt, high + max(difference, unexplained) + doubt
    return pytest.approx((low + high) / 2, abs=(high - low) / 2 + 0.15 * text + 200)
