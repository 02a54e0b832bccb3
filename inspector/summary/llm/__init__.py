"""The summarisers that use a model."""
