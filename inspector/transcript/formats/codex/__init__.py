"""Codex rollouts, which are only read."""
