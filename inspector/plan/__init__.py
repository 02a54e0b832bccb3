"""The plan of the next context, its edits and its predicted size."""
