"""The Preview screen, in layers: the draft and its edits, summarisers, and the write."""
