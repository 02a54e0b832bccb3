"""Summary requests for the tests of the model summarisers."""

from inspector.summary.request import SummaryPlace, SummaryRequest


def request_for(session, config, shape=SummaryPlace.FULL, items=None, instructions=""):
    items = list(session.live if items is None else items)
    kept = [item for item in session.live if item not in items]
    return SummaryRequest(session, items, kept, shape, config, config.summary.budget_chars, (), instructions)
