"""Finds damage in a transcript, and repairs it."""
