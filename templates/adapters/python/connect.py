from urllib.parse import urlsplit

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from lockstep import Init


def connect(init: Init) -> Redis:
    address = urlsplit(init.nodes[0])
    # Use the settings that you deploy. By default redis-py sends a command again if its reply was lost, so that it
    # may run twice. That is off here: take out `retry` to see whether your code survives it.
    redis = Redis(address.hostname or "", address.port or 0, decode_responses=True, retry=Retry(NoBackoff(), 0))
    redis.ping()
    return redis
