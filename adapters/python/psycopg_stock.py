"""Stock in PostgreSQL, the server `db` of [servers]. A transaction whose connection breaks is tried again.

That is safe because it records the order. With `options.records_orders = false`, a COMMIT whose reply is lost counts
twice.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import psycopg

from lockstep import Adapter, Call, Init, Kind, Ok, serve

T = TypeVar("T")
Connection = psycopg.Connection[tuple[Any, ...]]
ATTEMPTS = 3


def kind_of(error: Exception) -> Kind | None:
    return "connection" if isinstance(error, psycopg.OperationalError) else None


def start(init: Init) -> Adapter:
    records_orders = init.options.get("records_orders", True)
    connections: dict[int, Connection] = {}

    def transact(call: Call, work: Callable[[Connection], T], attempts: int = ATTEMPTS) -> T:
        try:
            if call.client not in connections:
                connections[call.client] = psycopg.connect(f"postgresql://postgres@{init.servers['db']}",
                                                           sslmode="disable", gssencmode="disable",
                                                           prepare_threshold=None)
            result = work(connections[call.client])
            connections[call.client].commit()
            return result
        except psycopg.OperationalError:
            if broken := connections.pop(call.client, None):
                broken.close()
            if attempts == 1:
                raise
        return transact(call, work, attempts - 1)

    def deduct(call: Call) -> bool:
        def work(db: Connection) -> bool:
            if records_orders and not db.execute("INSERT INTO orders VALUES (%s) ON CONFLICT DO NOTHING",
                                                 [call.order_id]).rowcount:
                return True
            if db.execute("UPDATE stock SET units = units - %(n)s WHERE sku = %(sku)s AND units >= %(n)s",
                          {"n": call.quantity, "sku": call.key}).rowcount:
                return True
            db.rollback()
            return False

        return transact(call, work)

    def fill(call: Call) -> None:
        transact(call, lambda db: db.execute(
            "INSERT INTO stock VALUES (%s, %s) ON CONFLICT (sku) DO UPDATE SET units = excluded.units",
            [call.key, call.initial]))

    def read(call: Call) -> Ok:
        rows = transact(call, lambda db: db.execute("SELECT units FROM stock WHERE sku = %s", [call.key]).fetchall())
        return Ok(value=rows[0][0])

    reads = ["key", "initial", "quantity"] + ["order_id"] * records_orders
    return Adapter("stock", reads=reads, kind_of=kind_of, deduct=deduct, fill=fill, read=read)


serve(start)
