"""A sound service for the requests of every scenario in templates/services/. It needs only the standard library."""
import json
import os
import re
import socket
import sys
import time
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlparse

REDIS = urlparse(os.environ["REDIS_URL"])
DATA = Path(os.environ.get("DATA_DIR", ""))
NOW = "local clock = redis.call('TIME') local now = clock[1] * 1000 + math.floor(clock[2] / 1000)\n"
ROUTES = []


def command(*words):
    """Each has a connection of its own, so that none is ever sent again, or gets another's reply."""
    words = [str(word).encode() for word in words]
    with socket.create_connection((REDIS.hostname, REDIS.port)) as connection, connection.makefile("rb") as replies:
        connection.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
        line = replies.readline().decode()
        if line.startswith(":"):
            return int(line[1:])
        if line.startswith("+"):
            return line[1:].strip()
        if line.startswith("$"):
            return None if line[1] == "-" else replies.read(int(line[1:])).decode()
        raise ConnectionError(line or "Redis hung up")


def script(text, keys, *arguments):
    return command("EVAL", text, len(keys), *keys, *arguments)


def route(pattern):
    return lambda function: ROUTES.append((re.compile(pattern), function))


def done_if(done, otherwise=409):
    return 200 if done else otherwise, {}


def found(value):
    return (404, {}) if value is None else (200, {"value": value})


def have_effect(name):
    """A repeat leaves the same file. The tests plant a bug with REPEAT_EFFECTS."""
    (DATA / f"{name}.{uuid.uuid4() if 'REPEAT_EFFECTS' in os.environ else 1}.effect").touch()


@route("GET /healthz")
def health(request):
    return done_if(script("return 1", []))


@route(r"POST /(?:joint-locks|(?:locks|elections)/(\d+))/(?:acquire|campaign)")
def acquire(request, number):
    return done_if(script("""
        if redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end
        for _, key in ipairs(KEYS) do redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
        return 1""", request.get("keys", [f"lock:{number}"]), request["token"], request["ttl_ms"]))


@route(r"POST /(?:joint-locks|(?:locks|elections)/(\d+))/(?:release|resign)")
def release(request, number):
    return done_if(script("""
        for _, key in ipairs(KEYS) do if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end end
        return 1""", request.get("keys", [f"lock:{number}"]), request["token"]))


@route(r"POST /elections/(\d+)/renew")
def renew(request, number):
    return done_if(script("return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2])",
                          [f"lock:{number}"], request["token"], request["ttl_ms"]))


@route(r"POST /shared-locks/(\d+)/acquire")
def acquire_shared(request, number):
    started, pause_ms = time.monotonic(), max(1, request["ttl_ms"] // 25)
    keys = [f"{role}:{number}" for role in ("writer", "readers", "waiting")]
    while True:
        waited = int((time.monotonic() - started) * 1000)
        last_try = waited >= request["wait_ms"]
        # A writer that waits leaves a mark, which keeps new readers out for a few polls.
        granted = script(NOW + """
            local token, ttl, mode, mark_ms = unpack(ARGV)
            redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - 1)
            if mode == 'read' then
              if redis.call('EXISTS', KEYS[1], KEYS[3]) > 0 then return 0 end
              redis.call('ZADD', KEYS[2], now + ttl, token)
              return redis.call('PEXPIRE', KEYS[2], ttl)
            end
            if redis.call('EXISTS', KEYS[1], KEYS[2]) > 0 then
              if mark_ms ~= '0' then redis.call('SET', KEYS[3], token, 'PX', mark_ms) end
              return 0
            end
            redis.call('SET', KEYS[1], token, 'PX', ttl)
            return 1""", keys, request["token"], request["ttl_ms"], request["mode"], 0 if last_try else 4 * pause_ms)
        if granted:
            return 200, {"lease_ms": waited + request["ttl_ms"]}
        if last_try:
            return 409, {}
        time.sleep(pause_ms / 1000)


@route(r"POST /shared-locks/(\d+)/release")
def release_shared(request, number):
    return done_if(script("""
        if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
        redis.call('ZREM', KEYS[2], ARGV[1])
        return 1""", [f"writer:{number}", f"readers:{number}"], request["token"]))


@route("GET /limited")
def allow(request):
    return done_if(script("""
        local used = redis.call('INCR', KEYS[1])
        if used == 1 then redis.call('PEXPIRE', KEYS[1], 1000) end
        return used""", [request["X-Api-Key"]]) <= 5, 429)


@route(r"GET /values/(\d+)")
def read(request, number):
    return found(script("return redis.call('GET', KEYS[1])", [f"value:{number}"]))


@route(r"PUT /values/(\d+)")
def write(request, number):
    return done_if(script("redis.call('SET', KEYS[1], ARGV[1]) return 1", [f"value:{number}"], request["value"]))


@route(r"POST /values/(\d+)/replace")
def replace(request, number):
    return done_if(script("""
        if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
        redis.call('SET', KEYS[1], ARGV[2])
        return 1""", [f"value:{number}"], request["expected"], request["value"]))


@route(r"POST /queues/(\d+)/tasks")
def put(request, number):
    script("return redis.call('ZADD', KEYS[1], 'NX', 0, ARGV[1])", [f"queue:{number}"], request["task"])
    return 201, {}


@route(r"POST /queues/(\d+)/claim")
def claim(request, number):
    task = script(NOW + """
        local task = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 1, 'LIMIT', 0, 1)[1]
        if task then redis.call('ZADD', KEYS[1], now + ARGV[1], task) end
        return task""", [f"queue:{number}"], request["ttl_ms"])
    return (200, {"task": task}) if task else (204, None)


@route(r"DELETE /queues/(\d+)/tasks/(\w+)")
def finish(request, number, task):
    return done_if(script("return redis.call('ZREM', KEYS[1], ARGV[1])", [f"queue:{number}"], task), 404)


@route(r"GET /items/(\d+)")
def read_item(request, number):
    """A reader that misses leaves a lease in place of the value. A write deletes either."""
    keys, lease, row = [f"item:{number}"], f"lease:{uuid.uuid4()}", None
    cached = script("redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', 5000) return redis.call('GET', KEYS[1])",
                    keys, lease)
    if not cached.startswith("lease:"):
        return found(cached)
    with suppress(FileNotFoundError):
        row = (DATA / f"{number}.row").read_text()
        script("if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'PX', 5000) end",
               keys, lease, row)
    return found(row)


@route(r"PUT /items/(\d+)")
def write_item(request, number):
    draft = DATA / f"{uuid.uuid4()}.draft"
    draft.write_text(request["value"])
    draft.replace(DATA / f"{number}.row")
    script("return redis.call('DEL', KEYS[1])", [f"item:{number}"])
    return 204, None


@route("POST /checkout")
def checkout(request):
    order = request["Idempotency-Key"]
    sold = script("""
        if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
        if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return 0 end
        redis.call('DECRBY', KEYS[1], ARGV[1])
        redis.call('SET', KEYS[2], 1)
        return 1""", [f"stock:{request['sku']}", f"sold:{order}"], request["quantity"])
    if sold:
        have_effect(order)
    return done_if(sold)


@route("POST /payments")
def pay(request):
    key = request["Idempotency-Key"]
    receipt = script("redis.call('SET', KEYS[1], ARGV[1], 'NX') return redis.call('GET', KEYS[1])",
                     [f"receipt:{key}"], uuid.uuid4())
    have_effect(key)
    return 201, {"id": receipt}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        """A route gets the headers and the body's fields in one dict."""
        request = dict(self.headers) | json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        for pattern, function in ROUTES:
            if match := pattern.fullmatch(f"{self.command} {self.path}"):
                try:
                    return function(request, *match.groups())
                except ConnectionError as error:
                    return 503, {"error": str(error)}
        return 501, {"error": "no such route"}

    def serve(self):
        status, reply = self.answer()
        body = b"" if reply is None else json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = serve


def listen(handler):
    ThreadingHTTPServer.request_queue_size = 128
    return ThreadingHTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), handler)


if __name__ == "__main__":
    listen(Handler).serve_forever()
