"""`seabench demo`."""

from pathlib import Path
from typing import Annotated

import typer

from seabench.cli.server_options import DEFAULT_PORT, ServerHost, ServerPort
from seabench.core.extras import require_extra


def command(
    data: Annotated[Path, typer.Option(metavar="DIR", help="The demo's folder.")] = Path(
        "seabench-demo"
    ),
    port: ServerPort = DEFAULT_PORT,
    host: ServerHost = "127.0.0.1",
) -> None:
    """Serve a challenge with every task on simulated data, to try things out (extra: server)."""
    require_extra("server")
    from seabench.core.hardware import cores
    from seabench.server.hosting.demo_folder import claim_for_demo
    from seabench.server.hosting.startup import open_site
    from seabench.server.hosting.supervisor import address_of, listen, supervise

    listener = listen(host, port)
    claim_for_demo(data)
    # With no variables, a demo can never reach a real server's database or bucket.
    open_site(data, host=host, variables={})
    from seabench.server.hosting.demo import build_demo, demo_logins

    print("Preparing a challenge on simulated data...", flush=True)
    board, address = build_demo(), address_of(listener)
    print(f"Serving {data} at {address}")
    print(f"Leaderboard:  {address}{board.get_absolute_url()} (it fills as entries are scored)")
    for name, password in demo_logins().items():
        print(f"Sign in as:   {name}  password: {password}")
    print(f"Files to upload are in {data / 'samples'}. Stop with Ctrl-C.")
    supervise(listener, min(cores(), 4))
