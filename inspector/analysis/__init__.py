"""Answers questions about one session: where its tokens went, what went wrong, and where a text occurs."""
