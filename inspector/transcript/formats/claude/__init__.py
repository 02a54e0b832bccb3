"""Reads, writes and repairs the transcripts of Claude Code."""
