"""Reads and writes the transcripts of Codex, which calls them rollouts."""
