"""The Django application."""

from importlib import import_module

from django.apps import AppConfig


class ServerConfig(AppConfig):
    name = "seabench.server"
    verbose_name = "Challenges"

    def ready(self) -> None:
        import_module("seabench.server.signals")
