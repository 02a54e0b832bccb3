"""Reads, writes and repairs the sessions of pi, and of OpenClaw, which is built on pi and shares its format."""
