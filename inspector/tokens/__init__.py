"""Works out how many tokens a session holds, how many it may hold, and what its requests cost."""
