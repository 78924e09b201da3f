"""`seabench serve`."""

from typing import Annotated

import typer

from seabench.cli.server_options import DEFAULT_DATA, DEFAULT_PORT, Data, ServerHost, ServerPort
from seabench.core.extras import require_extra


def command(
    data: Data = DEFAULT_DATA,
    port: ServerPort = DEFAULT_PORT,
    host: ServerHost = "127.0.0.1",
    jobs: Annotated[
        int, typer.Option(min=0, max=64, help="Entries scored at a time; 0 leaves it to workers.")
    ] = 1,
) -> None:
    """Host challenges: the web server and a scoring worker (extra: server)."""
    require_extra("server")
    from seabench.server.hosting.startup import open_site
    from seabench.server.hosting.supervisor import address_of, listen, supervise

    listener = listen(host, port)
    open_site(data, host=host)
    from django.contrib.auth.models import User

    from seabench.server.models import Challenge

    print(f"Serving {data} at {address_of(listener)}")
    if not Challenge.objects.exists():
        print(f"Add a challenge with: seabench challenge load FILE.toml --data {data}")
    if not User.objects.filter(is_staff=True).exists():
        print(f"Add an organiser with: seabench organiser NAME --data {data}")
    supervise(listener, jobs)
