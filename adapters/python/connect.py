"""What the adapters in this folder share: they all reach Redis through redis-py."""

from urllib.parse import urlsplit

import redis

from lockstep import Init, Kind


def connect(init: Init) -> redis.Redis:
    """A client with the constructor's defaults, which include retries. Of independent nodes it uses the first."""
    if init.topology not in ("single", "independent"):
        raise ValueError(f"this adapter needs one server, not the topology {init.topology}")
    address = urlsplit(init.nodes[0])
    client = redis.Redis(host=address.hostname or "", port=address.port or 0)
    client.ping()
    return client


def kind_of(error: Exception) -> Kind | None:
    if isinstance(error, redis.ResponseError):
        return "server"
    if isinstance(error, redis.TimeoutError):
        return "timeout"
    return "connection" if isinstance(error, redis.ConnectionError) else None
