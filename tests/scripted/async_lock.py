"""An asyncio lock on the Python shim, with no library. Its options choose how it works, and how it goes wrong."""
import asyncio
import random
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

from lockstep import Adapter, Grant, serve

OTHERS_WAIT = "return #redis.call('KEYS', 'place:*') - redis.call('EXISTS', KEYS[1])"
UNLOCK = """if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1]) redis.call('PUBLISH', 'free', '') redis.call('LPUSH', 'freed', '') return 1"""
# Forks of one snapshot would share this.
PROCESS = random.getrandbits(64)


async def reply_from(reader):
    line = await reader.readuntil(b"\r\n")
    kind, rest = line[:1], line[1:-2].decode()
    if kind == b"*":
        return [await reply_from(reader) for _ in range(int(rest))]
    if kind == b"$":
        return None if rest == "-1" else (await reader.readexactly(int(rest) + 2))[:-2].decode()
    return int(rest) if kind == b":" else rest


class Pool:
    def __init__(self, url):
        self.address = urlsplit(url)
        self.idle = []

    async def call(self, *words, then_read=False):
        address = self.address.hostname, self.address.port
        reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection(*address)
        try:
            writer.write(f"*{len(words)}\r\n".encode())
            writer.write("".join(f"${len(str(word))}\r\n{word}\r\n" for word in words).encode())
            reply = await reply_from(reader)
            if then_read:
                return await reply_from(reader)
            self.idle.append((reader, writer))
            writer = None
            return reply
        finally:
            if writer:
                writer.close()


def kind_of(error):
    return "connection" if isinstance(error, (OSError, asyncio.IncompleteReadError)) else None


async def start(init):
    pool, options = Pool(init.nodes[0]), init.options
    await pool.call("SELECT", options.get("database", 0))
    drawn = await pool.call(*options["at_init"]) if "at_init" in options else ""

    async def wait(deadline):
        if options["wait"] == "poll":
            await asyncio.sleep(0.001)
        elif options["wait"] == "heartbeat":
            # It tries again only if its place in a queue has lasted.
            placed = False
            while not placed:
                await pool.call("SET", f"place:{PROCESS}", 1, "PX", 400)
                await asyncio.sleep(0.2)
                placed = await pool.call("EXISTS", f"place:{PROCESS}")
        elif options["wait"] == "yield":
            # A bug: it lets every other waiter go first, and so do they.
            others = True
            while others and time.monotonic() < deadline:
                await pool.call("SET", f"place:{PROCESS}", 1, "PX", 300)
                await asyncio.sleep(0.2)
                others = await pool.call("EVAL", OTHERS_WAIT, 1, f"place:{PROCESS}")
        elif options["wait"] == "block":
            await pool.call("BLPOP", "freed", 1)
        else:
            try:
                await asyncio.wait_for(pool.call("SUBSCRIBE", "free", then_read=True), 1)
            except TimeoutError:
                pass

    async def release(key, token):
        for _ in range(options.pop("tries", 0)):
            await pool.call("GET", key)
            await asyncio.sleep(0.05)
        if options.get("blind"):
            return await pool.call("DEL", key)
        unlock = pool.call("EVAL", UNLOCK, 1, key, token)
        try:
            await (asyncio.shield(unlock) if options.get("shield") else unlock)
        except (OSError, asyncio.IncompleteReadError):
            await (asyncio.Event().wait() if options.get("hangs") else asyncio.sleep(0))
            raise

    async def acquire(call):
        if call.token == options.get("spawns_at"):
            subprocess.run(["true"], check=True)
        token = f"{PROCESS}:{drawn}:{call.client if options.get('named') else ''}"
        if options.get("strays"):
            token += Path("/proc/sys/kernel/random/uuid").read_text().strip()
        deadline = time.monotonic() + call.wait_ms / 1000
        while True:
            before = call.elapsed()
            if await pool.call("SET", call.key, token, "NX", "PX", call.ttl_ms):
                return Grant(lease_ms=before + call.ttl_ms, release=lambda _: release(call.key, token))
            for _ in range(options.pop("naps", 0)):
                await asyncio.sleep(0.001)
            if "wait" not in options or time.monotonic() >= deadline:
                return False
            await wait(deadline)

    def close():
        for _, writer in pool.idle:
            writer.close()

    return Adapter("lock", waits="wait" in options, kind_of=kind_of, acquire=acquire,
                   close=close if options.get("closes") else None)


if __name__ == "__main__":
    serve(start)
