"""Chart, debug and compact long Claude Code sessions."""
