"""The huey queue. A message only says that work waits, so losing one loses nothing."""

import logging
from functools import cache
from typing import Any

from django.conf import settings
from huey import Huey, RedisHuey, SqliteHuey

log = logging.getLogger(__name__)


def score_waiting_entries() -> None:
    from seabench.server.judging.jobs import drain

    drain()


@cache
def _open() -> tuple[Huey, Any]:
    if url := settings.SEABENCH_ENV.redis_url:
        huey = RedisHuey("seabench", results=False, url=url)
        timeouts = {"socket_connect_timeout": 2, "socket_timeout": 5}
        huey.storage.pool.connection_kwargs.update(timeouts)
    else:
        path = settings.SEABENCH_DATA / "cache" / "queue.sqlite3"
        huey = SqliteHuey("seabench", results=False, filename=str(path), fsync=False, timeout=30)
    return huey, huey.task()(score_waiting_entries)


def huey() -> Huey:
    return _open()[0]


def wake(workers: int = 1) -> None:
    """If the queue is down, the workers' sweep finds the waiting rows once it is back."""
    try:
        for _ in range(workers):
            _open()[1]()
    except Exception as error:
        log.warning("could not reach the queue: %s", error)
