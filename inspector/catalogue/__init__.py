"""Lists all the sessions on this machine, with the size and state of each."""
