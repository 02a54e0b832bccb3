"""Works on a session while Claude Code runs it, through the plugin. docs/plugin.md describes what the user sees."""
