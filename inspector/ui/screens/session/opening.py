"""Takes the Session screen straight to one place in the conversation, as a search of all sessions does."""

from typing import Any

from inspector.ui.screens.base import Base, Spot
from inspector.ui.screens.session.state import Search, SessionState
from inspector.ui.screens.session.tabs.base import OpenTab


def go_to(spot: Spot, page: Base[Any], state: SessionState) -> None:
    """Open the Conversation tab there. The text is highlighted at once, and its other hits are found by a worker."""
    session, text = state.session, spot.search if spot.search.strip() else ""

    def keep(search: Search) -> None:
        if state.search.text == text:  # The user may have searched for something else meanwhile.
            state.set_search(search)

    state.set_search(Search(text))
    state.move_cursor(spot.key, may_follow=False)
    page.post_message(OpenTab("Conversation"))
    if text:
        page.job(
            "hits", lambda: Search(text, [hit for hit in session.search(text).hits if hit.path == session.path]), keep
        )
