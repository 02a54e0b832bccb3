"""All the sessions on this machine."""
