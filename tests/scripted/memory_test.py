"""Runs that are refused memory or a thread."""
import resource
import unittest

from endings import EARLIER, RUN, SHORT, EndingTest
from support import SANITIZED

MIB = 1 << 20
HUNGRY = """return { workload = "lock", release = function() end,
  acquire = function(c, lock)
    c:call("SET", lock.key, lock.token)
    kept = kept or {}
    for index = #kept + 1, c.id == 1 and 400 or 0 do kept[index] = ("x"):rep(1 << 20) end
    return true
  end }"""


def capped(memory, stack=8 * MIB):
    """Soft limits, so that a server can lift them."""
    def cap():
        for kind, limit in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_STACK, stack)):
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    return cap


@unittest.skipIf(SANITIZED, "a sanitizer reserves terabytes of addresses")
class Capped(EndingTest):
    def setUp(self):
        super().setUp()
        self.free_server = self.server('ulimit -Sv "$(ulimit -Hv)"; ulimit -Ss 8192')

    def assert_gives_up(self, process, message):
        self.assert_ends(process, 4, message, EARLIER)
        self.assert_earlier_report_is_whole()

    def test_a_recipe_within_its_own_limit_is_not_blamed(self):
        self.write("mine.lua", HUNGRY)
        self.assert_gives_up(self.start(*SHORT, *self.free_server, preexec_fn=capped(256 * MIB)), "out of memory")

    def test_the_keys_leave_the_users_server(self):
        self.write("mine.lua", HUNGRY)
        socket = self.own_server()
        ran = self.lockstep(*RUN, "--redis", f"unix://{socket}", preexec_fn=capped(384 * MIB))
        self.assert_status(ran, 4)
        self.assertIn("out of memory", ran.stderr)
        self.assertIn("cmdstat_set:", self.execute("redis-cli", "-s", socket, "INFO", "commandstats").stdout)
        self.assertEqual(self.execute("redis-cli", "-s", socket, "DBSIZE").stdout, "0\n")

    def test_a_sound_file_is_not_called_damaged(self):
        (self.folder / "shard").mkdir()
        report = self.earlier["report.json"].replace(b"{", b'{"padding": [' + b"[0]," * (3 * MIB) + b"0],", 1)
        (self.folder / "shard/report.json").write_bytes(report)
        self.assert_gives_up(self.start("merge", "shard", preexec_fn=capped(128 * MIB)), "out of memory")
        self.assert_status(self.lockstep("report", "shard"), 0)

    def test_when_only_some_workers_can_start(self):
        # Each thread's stack is as large as the limit on the first one's.
        process = self.start(*RUN[:2], "--jobs", "16", *self.free_server, preexec_fn=capped(8192 * MIB, 1024 * MIB))
        self.assert_gives_up(process, "cannot start a thread")
