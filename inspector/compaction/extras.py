"""Asks the API for the exact size of a draft."""

from inspector.compaction.draft import Draft
from inspector.summary.disclosure import Disclosure


def exact_size(draft: Draft) -> int:
    """The API's count of the new context's messages, which sends them."""
    from inspector.summary.llm.exact_count import count_exactly

    return count_exactly(draft.workspace.session, draft.assembly.parts, draft.workspace.config, draft.plan.redactions)


def disclose_exact_size(draft: Draft) -> Disclosure:
    from inspector.summary.llm.exact_count import disclose_count

    return disclose_count(draft.workspace.session, draft.assembly.parts, draft.workspace.config, draft.plan.redactions)
