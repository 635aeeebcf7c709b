"""Stock with neither `reads` nor `kind_of`. `options.slip` breaks every fourth "script", or each "refund"."""

import itertools

from redis import Redis

from lockstep import Adapter, Call, Init, serve

DEDUCT = """
if ARGV[2] == 'slip' then return redis.call('DECRYB', KEYS[1], ARGV[1]) end
if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
redis.call('DECRBY', KEYS[1], ARGV[1])
return 1
"""


def start(init: Init) -> Adapter:
    connection = Redis.from_url(init.nodes[0])
    connection.ping()
    slip = init.options.get("slip")
    orders = itertools.count(1)

    def deduct(call: Call) -> bool:
        slips = slip == "script" and next(orders) % 4 == 0
        return bool(connection.eval(DEDUCT, 1, call.key, call.quantity, "slip" if slips else "") == 1)

    def refund(call: Call) -> bool:
        conection.incrby(call.key, call.quantity)  # type: ignore[name-defined]  # noqa: F821
        return True

    return Adapter("stock", deduct=deduct, refund=refund if slip == "refund" else None)


serve(start)
