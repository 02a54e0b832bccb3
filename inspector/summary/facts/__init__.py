"""Reads the facts that a summary is made from out of a range of rounds."""
