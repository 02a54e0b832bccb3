"""Reads the transcripts of Codex, which calls them rollouts. They are never written."""
