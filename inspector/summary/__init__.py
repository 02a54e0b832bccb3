"""The nine-section summary: facts, summarisers and losses."""
