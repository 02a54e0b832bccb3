"""Widgets. They draw what they are given and never read a file."""
