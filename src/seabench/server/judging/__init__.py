"""Scoring an upload: the queue, the limited child process, and what it may disclose."""
