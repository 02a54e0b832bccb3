"""The Preview screen, where the user reads and edits a summary, and then writes the compacted session."""
