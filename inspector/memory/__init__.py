"""Memories: sentences from a session that are worth knowing in later ones, and the store that keeps them."""
