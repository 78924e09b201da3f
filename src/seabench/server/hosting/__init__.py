"""Settings, start-up, processes and backups."""
