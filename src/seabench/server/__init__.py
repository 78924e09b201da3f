"""The challenge site, its API and its scoring jobs (extra: server)."""
