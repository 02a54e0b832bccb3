"""Facts that outlive a session."""
