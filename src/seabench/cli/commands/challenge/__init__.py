"""Set up and run a challenge on a server (extra: server)."""
