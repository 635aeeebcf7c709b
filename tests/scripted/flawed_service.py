"""A shop whose flaw FLAW names. It charges by writing to SQLite, and with LOG set it appends each request there."""
import itertools
import json
import os
import sqlite3
import time
import uuid
from contextlib import closing

from reference_service import DATA, Handler, command, listen, script

FLAW = os.environ.get("FLAW", "")
TAKE = """
if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
redis.call('DECRBY', KEYS[1], ARGV[1]) redis.call('SET', KEYS[2], 1) return 1"""
seen = set()
count = itertools.count()


def sql(statement, *values):
    with closing(sqlite3.connect(DATA / "shop.db", isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        return database.execute(statement, values).fetchall()


def take(key, order, quantity):
    if FLAW == "oversell":
        if int(script("return redis.call('GET', KEYS[1])", [key])) < quantity:
            return False
        return script("if redis.call('SETNX', KEYS[2], 1) == 1 then redis.call('DECRBY', KEYS[1], ARGV[1]) end "
                      "return 1", [key, f"taken:{order}"], quantity)
    return FLAW == "no-redis" or script(TAKE, [key, f"taken:{order}"], quantity)


def charge(order):
    if FLAW == "late-marker":
        if script("return redis.call('SETNX', KEYS[1], 1) + 0", [f"begun:{order}"]) == 0 and \
                script("return redis.call('EXISTS', KEYS[1])", [f"paid:{order}"]):
            return
        sql("INSERT INTO charges VALUES (?)", order)
        script("return redis.call('SETNX', KEYS[1], 1)", [f"paid:{order}"])
    elif FLAW == "sql-race":
        if not sql("SELECT 1 FROM charges WHERE id = ?", order):
            sql("INSERT INTO charges VALUES (?)", order)
    elif FLAW == "trusts-lock":
        if not sql("SELECT 1 FROM charges WHERE id = ?", order):
            # That the lock is still there says nothing of the next moment.
            if not command("GET", f"lock:{order}"):
                raise ConnectionError("the lock is lost")
            sql("INSERT INTO charges VALUES (?)", order)
    elif FLAW == "own-memory":
        if order not in seen:
            seen.add(order)
            sql("INSERT INTO charges VALUES (?)", order)
    else:
        sql("INSERT INTO charges SELECT ? WHERE NOT EXISTS (SELECT 1 FROM charges WHERE id = ?)", order, order)


def under_lock(key, request):
    token = uuid.uuid4()
    if not command("SET", key, token, "NX", "PX", 40000):
        return 423, {}
    command("SET", f"seen:{request['order']}", 1, "NX", "PX", 40000)
    answer = order_from(request)
    script("return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])", [key], token)
    return answer


def order_from(request):
    if not take(f"stock:{request['sku']}", request["order"], request["quantity"]):
        return (200, {"result": {"code": "sold out"}}) if FLAW == "always-200" else (409, {})
    if FLAW == "slow":
        time.sleep(12)
    charge(request["order"])
    return 200, {"result": {"code": "paid"}}


class Shop(Handler):
    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        if "LOG" in os.environ:
            with open(os.environ["LOG"], "a") as log:
                print(json.dumps({"path": self.path, "headers": dict(self.headers), "body": body, "pid": os.getpid()}),
                      file=log)
        if self.path == "/healthz":
            return (503, {"waiting": "for the moon"}) if FLAW == "never-ready" else (200, {})
        time.sleep(float(os.environ.get("LATENCY", 0)))
        if FLAW == "teapot":
            return 418, {"i am": "a teapot"}
        if FLAW == "exit":
            os._exit(7)
        if FLAW == "slow-login" and self.path == "/login":
            time.sleep(0.1 * next(count))
        try:
            if self.path.startswith("/level/"):
                return 200, {"data": [{"left": command("GET", "stock:" + self.path[7:])}]}
            if self.path != "/orders":
                return script("return 200", []), {"lease": {"id": "a/b c"}}
            request = json.loads(body)
            lock = {"long-lock": "the-lock", "trusts-lock": f"lock:{request['order']}"}.get(FLAW)
            return under_lock(lock, request) if lock else order_from(request)
        except ConnectionError as error:
            return 503, {"error": str(error)}

    def serve(self):
        if self.path != "/healthz" and (FLAW == "hang-up" or (FLAW == "hang-up-at-times" and next(count) % 20 == 19)):
            self.close_connection = True
        else:
            super().serve()

    do_GET = do_POST = serve


sql("CREATE TABLE IF NOT EXISTS charges (id TEXT)")
if FLAW == "seeds-keys":
    script("return redis.call('SETNX', KEYS[1], 1)", ["started"])
server = listen(Shop)
if FLAW == "two-listeners":
    # As getaddrinfo lists both families for "localhost", and a server then drops the one that it cannot use.
    listen(Shop).server_close()
server.serve_forever()
