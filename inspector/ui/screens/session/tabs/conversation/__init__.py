"""The Conversation tab. `layout` draws items as cards, `viewport` scrolls over them, and `view` paints them."""

from inspector.ui.screens.session.tabs.conversation.tab import ConversationTab

__all__ = ["ConversationTab"]
