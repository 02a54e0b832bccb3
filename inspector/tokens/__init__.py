"""Sizes, limits and prices."""
