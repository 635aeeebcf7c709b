"""A lock through redis-py's cluster client."""

from typing import Literal

from redis.cluster import RedisCluster

from lockstep import Adapter, Call, Grant, Init, serve


def start(init: Init) -> Adapter:
    cluster = RedisCluster.from_url(init.nodes[-1])

    def acquire(call: Call) -> Grant | Literal[False]:
        return Grant(release=lambda _: cluster.delete(call.key)) if cluster.set(call.key, 1, nx=True) else False

    return Adapter("lock", acquire=acquire)


serve(start)
