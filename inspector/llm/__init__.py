"""The two backends that reach a model: the Anthropic API, and the user's `claude` program.

They send whatever they are given, so only `inspector.summary.llm.job`, which redacts it first, may import them.
"""
