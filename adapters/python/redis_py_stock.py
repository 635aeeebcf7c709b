"""Stock by a script through redis-py. The script remembers order ids, because redis-py resends after a lost reply."""

from connect import connect, kind_of
from lockstep import Adapter, Call, Init, serve

DEDUCT = """
if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
redis.call('DECRBY', KEYS[1], ARGV[1])
redis.call('SET', KEYS[2], 1, 'EX', 3600)
return 1
"""


def start(init: Init) -> Adapter:
    client = connect(init)
    script = client.register_script(DEDUCT)

    def deduct(call: Call) -> bool:
        return bool(script(keys=[call.key, f"{init.prefix}order:{call.order_id}"], args=[call.quantity]) == 1)

    return Adapter("stock", reads=["key", "quantity", "order_id"], kind_of=kind_of, deduct=deduct, close=client.close)


serve(start)
