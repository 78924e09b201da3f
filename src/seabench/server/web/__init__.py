"""Pages, the REST API and the admin site."""
