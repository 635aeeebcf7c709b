"""Past each limit of docs/limits.md comes a quick refusal, under a cap on memory and on CPU time."""
import os
import re
import resource
import signal
import subprocess
import threading
from pathlib import Path

from support import PROGRAM, SANITIZED, ProgramTest, eventually

MIB = 1 << 20
SCENARIO = "workload = 'lock'\nrecipes = 'lock/set-nx'\ntrials = 2\n"
HEADER = '{"format": 1, "rules": {"workload": "register", "keys": ["r"], "ttl_ns": 0}}\n'
QUICK = ("--jobs", "1", "--trials", "1", "--faults", "none")

# Each way in which a file is read, by the file's name.
READERS = {
    "s.toml": ("run", "s.toml"),
    "profile.toml": ("run", "lock", "--faults", "profile.toml"),
    "mine.lua": ("run", "lock", "--recipe", "mine.lua", *QUICK),
    "history": ("check", "history"),
    "jepsen": ("check", "jepsen", "--model", "cas-register"),
    "replay": ("replay", "replay"),
    "baseline": ("run", "lock", "--baseline", "baseline"),
    "shard/report.json": ("merge", "shard"),
    "out/report.json": ("report", "out"),
}
DOCUMENTS = ("replay", "baseline", "shard/report.json", "out/report.json")


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (100 if SANITIZED else 10,) * 2)
    # A sanitizer reserves terabytes of addresses.
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1536 * MIB,) * 2)


def is_asleep(process):
    """It is blocked in a call, and has come far enough to catch SIGTERM."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    caught = int(re.search(r"SigCgt:\t(\w+)", status)[1], 16)
    return "State:\tS" in status and caught >> (signal.SIGTERM - 1) & 1


def members(count):
    return "{" + ",".join(f'"k{index}":0' for index in range(count)) + "}"


def recipe(acquire="", top="", fields=""):
    return f"""{top}
        return {{ workload = "lock", release = function() end, {fields}
                 acquire = function(c, lock) {acquire} end }}"""


class Limits(ProgramTest):
    def capped(self, *arguments, **options):
        return self.lockstep(*arguments, preexec_fn=cap, timeout=300, **options)

    def assert_refused(self, arguments, cause, **options):
        ran = self.capped(*arguments, **options)
        self.assert_status(ran, 2)
        self.assertIn(cause, ran.stderr)
        self.assertLess(len(ran.stderr), 5000)

    def assert_all_refused(self, name, cases):
        for content, cause in cases:
            with self.subTest(name, cause=cause):
                self.write(name, content)
                self.assert_refused(READERS[name], cause)

    def vacant(self, name):
        file = self.write(name, "")
        file.unlink()
        return file

    def test_a_device_without_end(self):
        causes = {"s.toml": "larger than 1 MiB", "profile.toml": "larger than 1 MiB", "mine.lua": "larger than 4 MiB",
                  "history": "save it as UTF-8", "jepsen": "save it as UTF-8", "replay": "larger than 64 MiB",
                  "baseline": "larger than 256 MiB"}
        for name, cause in causes.items():
            with self.subTest(name):
                self.vacant(name).symlink_to("/dev/zero")
                self.assert_refused(READERS[name], cause)

    def test_a_huge_file(self):
        for name in ("s.toml", "profile.toml", "mine.lua", *DOCUMENTS):
            with self.subTest(name):
                os.truncate(self.write(name, "{}"), 1 << 36)
                self.assert_refused(READERS[name], "it is larger than")

    def test_the_wait_at_a_pipe_that_nobody_writes_to_can_be_interrupted(self):
        for name in READERS:
            os.mkfifo(self.vacant(name))
        waiting = {name: subprocess.Popen([PROGRAM, *arguments], cwd=self.folder, stderr=subprocess.PIPE, text=True)
                   for name, arguments in READERS.items()}
        for process in waiting.values():
            self.addCleanup(process.kill)
        for name, process in waiting.items():
            with self.subTest(name):
                self.assertTrue(eventually(lambda: is_asleep(process)))
                process.send_signal(signal.SIGINT)
                self.assertIn("lockstep: interrupted", process.communicate(timeout=120)[1])
                self.assertEqual(process.returncode, 128 + signal.SIGINT)

    def test_a_pipe_with_a_writer_is_read(self):
        pipe = self.vacant("s.toml")
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_text, args=[SCENARIO], daemon=True).start()
        self.assertIn("lock/set-nx", self.capped("run", "s.toml", "--jobs", "1").stdout)
        self.assert_refused(("run", "/dev/stdin"), "workload", stdin=None, input="")

    def test_the_wait_for_a_silent_writer_can_be_interrupted(self):
        pipe = self.vacant("history")
        os.mkfifo(pipe)
        with subprocess.Popen([PROGRAM, *READERS["history"]], cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            with pipe.open("w"):
                process.terminate()
                self.assertEqual(process.wait(timeout=120), 128 + signal.SIGTERM)

    def test_scenarios_and_profiles(self):
        cases = [
            ("x = " + "[" * 500_000, "nested"),
            ("x = " + "{a = " * 100_000, "nested"),
            ("x = " + "[" * 40 + "]" * 40, "nested over 32 deep"),
            ("a." * 9_999 + "a = 1", "nested over 32 deep"),
            ("[" + "a." * 400_000 + "a]", "over 10000 dots"),
            ("x = [" + "1," * 500_000 + "]", "over 100000 values"),
            ("".join(f"k{index}=1\n" for index in range(100_000)), "over 10000 keys"),
            ("k" * 500_000 + " = [" + "1," * 90_000 + "]", "longer than 500 bytes"),
        ]
        self.assert_all_refused("s.toml", cases)
        self.assert_all_refused("profile.toml", cases[3:5])
        self.assert_all_refused("s.toml", [
            (SCENARIO + "options.x = " + "[" * 17 + "]" * 17, "options are nested over 16 deep"),
            (SCENARIO + f"prefix = '{'p' * 500}'\nlock.key = '{{n}}{'{prefix}' * 60}'\nlock.keys = 100000",
             "over 32 MiB"),
            (SCENARIO + f"mode = '{'x' * 900_000}'", "unknown mode"),
        ])

    def test_flags(self):
        self.assert_refused(("run", "lock", "--set", "options.x=" + "[" * 100 + "]" * 100), "nested over 32 deep")
        self.assert_refused(("run", "lock", "--set", "a." * 40 + "a=1"), "over 32 parts")

    def test_profiles_that_include_each_other(self):
        self.write("other.toml", "faults = 'link.toml'")
        (self.folder / "link.toml").symlink_to("profile.toml")
        for level in range(40):
            self.write(f"{level}.toml", f"faults = ['{level + 1}.toml', '{level + 1}.toml']")
        self.write("40.toml", "faults = 'delay'")
        self.assert_all_refused("profile.toml", [("faults = 'other.toml'", "includes itself"),
                                                 ("faults = '0.toml'", "over 64 profiles")])

    def test_recipes_and_their_scripts(self):
        self.write("large.txt", "x" * (4 * MIB))
        self.write("larger.lua", "-" * (4 * MIB + 1))
        self.write("small.txt", "x")
        self.write("deep.lua", "return " + "(" * 10_000)
        os.mkfifo(self.folder / "pipe.lua")
        self.assert_all_refused("mine.lua", [
            ("return " + "{" * MIB, "mine.lua"),
            (recipe(top="script('larger.lua')"), "larger than 4 MiB"),
            (recipe(top="script('pipe.lua')"), "there is no script file"),
            (recipe(top="script('/dev/zero')"), "there is no script file"),
            (recipe(top="script('deep.lua')"), "cannot compile this script"),
            (recipe(top="for n = 1, 2000 do script(('./'):rep(n) .. 'large.txt') end"), "16 MiB together"),
            (recipe(top="for n = 1, 2000 do script(('./'):rep(n) .. 'small.txt') end"), "at most 1000 scripts"),
            (recipe(top="local function again() return 1 + load(script('mine.lua'))() end again()"), "mine.lua"),
        ])

    def test_lua_values(self):
        many = "local word, list = ('x'):rep(%d), {} for n = 1, %d do list[n] = word end "
        self.assert_all_refused("mine.lua", [
            (recipe("local huge = ('x'):rep(1 << 30)"), "512 MiB of memory"),
            (recipe(many % (MIB, 100_000) + "c:call('DEL', table.unpack(list))"), "a command may have"),
            (recipe(many % (MIB, 100_000) + "c:eval('return 1', {}, list)"), "a command may have"),
            (recipe(many % (0, 1_100_000) + "c:eval('return 1', {}, list)"), "a command may have"),
            (recipe(top=many % (MIB, 100_000), fields="needs = list,"), "`needs` may list"),
            (recipe("local loop = {} loop[1] = loop c:call('GET', loop)"), "is a table"),
        ])

    def test_a_long_reason_is_cut(self):
        self.write("mine.lua", recipe("return false, reason", top="local reason = ('x'):rep(1 << 24)"))
        self.assert_status(self.capped(*READERS["mine.lua"]), 1)
        history = self.execute("zstdcat", "-f", f"lockstep-out/{self.report()['runs'][0]['history']}").stdout
        self.assertEqual(max(map(len, re.findall("x+", history))), 16 * 1024)

    def test_replies_of_the_server(self):
        deep = "local reply = {} for _ = 1, 100 do reply = { reply } end return reply"
        self.assert_all_refused("mine.lua", [
            (recipe("c:call('SETRANGE', 'big', 66 << 20, 'x') c:call('GET', 'big')"), "it is too large"),
            (recipe(f"c:eval('{deep}')"), "nested"),
        ])

    def test_lines_of_an_adapter(self):
        for line, cause in [('{"a":' + "[" * 400_000 + "]" * 400_000 + ',"b":1,"c":1}', "nested more than 64 deep"),
                            (members(80_000), "more than 10000 members"),
                            ('{"a":[' + "0," * 400_000 + "0]}", "more than 100000 values"),
                            ("x" * 2 * MIB, "a line of over 1 MiB")]:
            with self.subTest(cause):
                self.write("line", line + "\n")
                self.assert_refused(("run", "lock", "--adapter", "read init; cat line; read more"), cause)

    def test_histories(self):
        header = HEADER[:-2] + ', "scenario": %s}\n'
        self.assert_all_refused("history", [
            (HEADER + "[" * MIB, "nested more than 512 deep"),
            (HEADER + members(200_000), "more than 10000 members"),
            (HEADER + "[" + "[]," * 2_000_000, "more than 2000000 values"),
            (HEADER + "x" * (64 * MIB + 1), "longer than 64 MiB"),
            (HEADER + "\n" * MIB, "blank lines in a row"),
            (header % ('{"a":' * 100 + "0" + "}" * 100), "nested over 32 deep"),
            (header % ('{"a":[' + "0," * 260_000 + "0]}"), "over 250000 values"),
            (header % ('{"' + "k" * MIB + '":[' + "0," * 200_000 + "0]}"), "longer than 500 bytes"),
        ])

    def test_jepsen_histories(self):
        self.assert_all_refused("jepsen", [
            ("{:value " + "[" * MIB, "nested more than 64 deep"),
            ("{:value " + "#_" * MIB + "1}", "nested more than 64 deep"),
            ('{"value": ' + '{"a":' * MIB, "nested more than 64 deep"),
            ('{:value "' + "x" * 17 * MIB, "longer than 16 MiB"),
            ("x" * 17 * MIB, "longer than 16 MiB"),
        ])

    def test_replay_files_and_reports(self):
        for name in DOCUMENTS:
            self.assert_all_refused(name, [
                ("[" * MIB, "nested more than 32 deep"),
                (members(200_000), "more than 10000 members"),
                ("[" + "0," * 8_000_000, "more than 8000000 values"),
                ("[" + "{}," * 300_000 + "{}]", "this is no"),
            ])
