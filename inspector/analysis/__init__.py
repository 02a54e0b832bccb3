"""Questions about a session: where tokens went, what went wrong, what if."""
