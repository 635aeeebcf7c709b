"""A server of the user's own that is far away, beside the TTL."""
import contextlib
import socket
import socketserver
import threading
import time

from support import ProgramTest

NOTICE = "which is long beside a TTL or window of"
SLEEPY = """return {
  workload = "lock", waits = true,
  acquire = function(c, lock)
    if c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return true end
    c:sleep(lock.wait_ms)
  end,
  release = function(c, lock) c:call("DEL", lock.key) end,
}"""


def carry(source, sink, latency):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            time.sleep(latency)
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class SlowLink(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as redis:
            redis.connect(self.server.redis_socket)
            threading.Thread(target=carry, args=(self.request, redis, 0.006), daemon=True).start()
            carry(redis, self.request, 0)


class DistantServer(ProgramTest):
    def setUp(self):
        super().setUp()
        path = self.own_server()
        link = socketserver.ThreadingTCPServer(("127.0.0.1", 0), SlowLink)
        link.daemon_threads = True
        link.redis_socket = str(path)
        threading.Thread(target=link.serve_forever, daemon=True).start()
        self.addCleanup(link.server_close)
        self.addCleanup(link.shutdown)
        self.url = f"redis://127.0.0.1:{link.server_address[1]}"

    def printed(self, ttl, subcommand, *flags):
        self.write("far.toml", 'workload = "lock"\nrecipes = ["lock/set-nx", "lock/reentrant"]\nmode = "live"\n'
                               'duration = "1ms"\nmin_iterations = 40\ntimeout = "20s"\nthink = "1ms"\n'
                               f'require = "progress"\n[lock]\nttl = "{ttl}"\nhold = "1ms"\n')
        ran = self.lockstep(subcommand, "far.toml", "--redis", self.url, *flags)
        self.assert_status(ran, 0)
        return ran.stdout

    def test_a_run_says_so(self):
        self.assertIn(NOTICE, self.printed("100ms", "run"))

    def test_a_comparison_says_so_once(self):
        self.assertEqual(self.printed("100ms", "compare", "--repeats", "1", "--vary", "none").count(NOTICE), 1)

    def test_a_long_ttl_draws_no_notice(self):
        self.assertNotIn(NOTICE, self.printed("60s", "run"))

    def test_distance_is_no_stall_and_a_sleeping_waiter_is_not_tolerated(self):
        self.write("sleepy.lua", SLEEPY)
        ran = self.lockstep("run", "waiting-lock", "--recipe", "./sleepy.lua", "--mode", "live", "--faults", "none",
                            "--redis", self.url)
        self.assert_status(ran, 1)
        self.assertIn("prompt-grant VIOLATED", ran.stdout)

    def test_distance_makes_no_sound_waiter_late(self):
        ran = self.lockstep("run", "waiting-lock", "--recipe", "lock/polling", "--mode", "live", "--faults", "none",
                            "--redis", self.url)
        self.assert_status(ran, 0)
