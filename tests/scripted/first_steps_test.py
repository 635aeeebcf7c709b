"""The mistakes of a new user's first hour, and what lockstep says to them."""
import shlex
import sys

from support import ProgramTest

BROKEN = "local owner = redis.call('GET', KEYS[1])\nreturn redis.cal('DEL', KEYS[1])\n"
CAUSE = "ERR attempt to call field 'cal' (a nil value)"

# Before each command it sets the connection up again, as a library does that has lost its own.
CHATTY_ADAPTER = """
import json, socket, sys
for line in sys.stdin:
    call = json.loads(line)
    if call["op"] == "init":
        server = socket.create_connection(("127.0.0.1", int(call["nodes"][0].rsplit(":")[-1]))).makefile("rwb", 0)
    else:
        for words in ["SELECT 0", "CLIENT SETNAME me", "AUTH x", "READONLY", "PING", "SET " + call["key"] + " 1"]:
            parts = [f"${len(word)}\\r\\n{word}\\r\\n" for word in words.split()]
            server.write(f"*{len(parts)}\\r\\n{''.join(parts)}".encode())
            server.readline()
    print(json.dumps({"id": call["id"], "type": "ok", "workload": "lock"}), flush=True)
"""


class ScriptErrors(ProgramTest):
    def run_lock(self, top: str, release: str, status: int = 1, recipe: str = "./mine.lua") -> dict:
        self.write("mine.lua", f"""{top}
            return {{ workload = "lock", release = function(c, lock) {release} end,
              acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end }}""")
        ran = self.lockstep("run", "lock", "--recipe", recipe, "--faults", "none", "--trials", "3")
        self.assert_status(ran, status)
        return self.report()["runs"][0]

    def assert_told(self, run: dict, error: str) -> None:
        summary = run["checks"]["no-unexplained-error"]["witness"]["summary"]
        self.assertEqual(summary.partition("no fault can cause: ")[2].strip(), error)

    def test_name_the_file_however_the_script_is_sent(self) -> None:
        self.write("app/unlock.lua", BROKEN)
        for release in ["c:eval(unlock, { lock.key })",
                        "c:call('eval', unlock, 1, lock.key)",
                        "c:call('EVALSHA', c:call('SCRIPT', 'LOAD', unlock), 1, lock.key)",
                        "error(select(2, pcall(c.eval, c, unlock, { lock.key })))"]:
            with self.subTest(release):
                run = self.run_lock("local unlock = script('app/unlock.lua')", release)
                self.assert_told(run, f"{CAUSE} (at app/unlock.lua:2)")

    def test_name_the_line_of_the_recipe_that_holds_the_script(self) -> None:
        top = f"-- one\nlocal unlock = [[\n{BROKEN}]]"
        run = self.run_lock(top, "c:eval(unlock, { lock.key })")
        self.assert_told(run, f"{CAUSE} (at mine.lua:4)")
        by_full_path = self.run_lock(top, "c:eval(unlock, { lock.key })", recipe=str(self.folder / "mine.lua"))
        self.assertEqual(by_full_path["digest"], run["digest"])

    def test_name_the_library_of_a_function(self) -> None:
        self.write("locks.lua", "#!lua name=locks\nredis.register_function('unlock', function()\nredis.cal() end)")
        if " v=6." in self.execute("redis-server", "--version").stdout:
            self.skipTest("functions need Redis 7")
        run = self.run_lock("local locks = script('locks.lua')",
                            "c:call('FUNCTION', 'LOAD', 'REPLACE', locks) c:call('FCALL', 'unlock', 0)")
        self.assert_told(run, f"{CAUSE} (at locks.lua:3)")

    def test_keep_the_servers_words_for_a_script_that_is_in_no_file(self) -> None:
        run = self.run_lock("", "c:eval('return redis.' .. 'cal()')")
        self.assertIn("user_script:1", run["checks"]["no-unexplained-error"]["witness"]["summary"])

    def test_reach_the_recipe_in_the_servers_words(self) -> None:
        self.write("unlock.lua", BROKEN)
        self.run_lock("local unlock = script('unlock.lua')", """
            local _, problem = pcall(c.eval, c, unlock, { lock.key })
            assert(problem.message:find("user_script:2") and problem.place == "unlock.lua:2")
            c:call("DEL", lock.key)""", status=1)


class Adapters(ProgramTest):
    def test_a_witness_lists_no_handshake(self) -> None:
        self.write("chatty.py", CHATTY_ADAPTER)
        ran = self.lockstep("run", "lock", "--adapter", shlex.join([sys.executable, "chatty.py"]), "--faults", "none",
                            "--clients", "2", "--duration", "1ms", "--set", "min_iterations=20", "--set", "think=1ms",
                            "--set", "lock.hold=20ms", "--set", "lock.ttl=5s")
        self.assert_status(ran, 1)
        self.assertIn("SET lock:0 1", ran.stdout)
        self.assertNotRegex(ran.stdout, "SELECT|CLIENT|AUTH|READONLY|PING")

    def test_a_command_without_quotes_is_put_right(self) -> None:
        self.write("my lock.py", "import sys\n")
        ran = self.lockstep("run", "lock", "--adapter", "python3", "my lock.py")
        self.assert_status(ran, 2)
        self.assertIn("--adapter " + shlex.quote("python3 'my lock.py'").replace("\"'\"", "\\'"), ran.stderr)

    def test_a_file_without_its_interpreter_is_put_right(self) -> None:
        self.write("my_lock.py", "import sys\n")
        for command in ["my_lock.py", "./my_lock.py"]:
            ran = self.lockstep("run", "lock", "--adapter", command)
            self.assert_status(ran, 2)
            self.assertIn("as in 'python3 my_lock.py'", ran.stderr)
