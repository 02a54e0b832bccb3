"""The two ways to reach a model."""
