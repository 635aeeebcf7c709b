"""Holds the four shims to the same protocol, through the puppets beside this file."""

import json
import os
import queue
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ADAPTERS = ROOT / "adapters"
PATIENCE_S = 60
HOUR_MS = 3_600_000

Message = dict[str, Any]

# What init says. The puppets have operations of several workloads, and of one that exists only here.
KNOWN: Message = {
    "operations": {"setup": "nothing", "acquire": "grant", "extend": "on-grant", "release": "ends-grant",
                   "fill": "nothing", **dict.fromkeys(["read", "deduct", "allow", "claim", "finish"], "answer")},
    "flags": ["joint", "reentrant", "waits", "shared", "contract", "ranked", "renames"],
    "results": ["lease_ms", "fence", "value", "task"],
}
NOVEL: Message = {
    "operations": {"enrol": "grant", "rename": "on-grant", "promote": "on-grant", "resign": "ends-grant",
                   "tally": "nothing", "poll": "answer"},
    "flags": ["ranked"],
    "results": ["rank"],
}


class Shim(unittest.TestCase):
    command: list[str | Path]
    example: str
    misuse: str  # What makes lockstep blame the code when the shim is misused
    cancels = False
    closes = True
    terms = KNOWN

    def launch(self) -> None:
        self.log = self.enterContext(tempfile.TemporaryFile("w+"))
        process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log,
                                   encoding="utf-8", env={**os.environ, "PYTHONPATH": str(ADAPTERS / "python")})
        self.process = self.enterContext(process)
        assert process.stdin and process.stdout
        self.input, output = process.stdin, process.stdout
        self.lines: queue.Queue[str] = queue.Queue()

        def collect() -> None:
            for line in output:
                self.lines.put(line)

        collector = threading.Thread(target=collect)
        collector.start()
        self.addCleanup(collector.join)
        self.addCleanup(process.kill)

    def send(self, op: str, **fields: object) -> int:
        self.last_id += 1
        print(json.dumps({"id": self.last_id, "op": op, **fields}, ensure_ascii=False), file=self.input, flush=True)
        return self.last_id

    def receive(self) -> Message:
        message: Message = json.loads(self.lines.get(timeout=PATIENCE_S))
        return message

    def ask(self, op: str, **fields: object) -> Message:
        number = self.send(op, **{"client": 1, "token": "t1", "ttl_ms": HOUR_MS, "wait_ms": 0, **fields})
        reply = self.receive()
        self.assertEqual(reply.pop("id"), number)
        return reply

    def start(self, **options: object) -> Message:
        self.launch()
        return self.init(**options)

    def init(self, **options: object) -> Message:
        self.last_id = 0
        return self.ask("init", nodes=["redis://127.0.0.1:1"], primary_name="main", options=options, novelty=[1],
                        dir="/scratch", **self.terms)

    def assert_unknown(self, reply: Message, text: str, kind: str | None = None) -> None:
        self.assertEqual((reply["type"], reply.get("kind")), ("info", kind))
        self.assertIn(text, reply["error"])

    def test_declares_the_adapter_and_keeps_prints_out_of_the_protocol(self) -> None:
        reply = self.start()
        self.assertCountEqual(set(reply.pop("functions")) - {"finish"},  # Only the asyncio puppet has that.
                              ["acquire", "extend", "fill", "read", "deduct", "claim"])
        self.assertEqual(reply.pop("reads"), ["key", "order_id", "per_user"])
        self.assertCountEqual(set(reply.pop("unused")) - {"consume"},  # In Go, that is a typed field.
                              ["copy", "echo", "enrol", "tally"])
        self.assertEqual(reply.pop("cancel", False), self.cancels)
        self.assertEqual(reply, {"type": "ok", "workload": "lock", "waits": True, "ranked": True, "renames": True})
        self.log.seek(0)
        self.assertIn("noise", self.log.read())

    def test_serves_a_workload_that_it_has_never_heard_of(self) -> None:
        self.terms = NOVEL
        reply = self.start()
        self.assertCountEqual(reply["functions"], ["enrol", "rename", "tally"])
        self.assertIs(reply["ranked"], True)
        # Other workloads' `limit` is a number.
        self.assertEqual(self.ask("enrol", limit=["a", "b"], motto="c"), {"type": "ok", "rank": "bc"})
        self.assertEqual(self.ask("rename"), {"type": "fail"})
        self.assertEqual(self.ask("tally"), {"type": "ok"})
        self.assert_unknown(self.ask("poll"), "no poll")
        self.assertEqual(self.ask("resign"), {"type": "ok"})
        self.assert_unknown(self.ask("resign"), "no resign")

    def test_verifies_the_past_calls(self) -> None:
        reply = self.start(verify=True)
        self.assertIn("verify", reply["functions"])
        self.assertNotIn("verify", reply["unused"])
        calls = [{"op": "deduct", "order_id": f"order{number}", "type": "ok"} for number in range(1200)]
        self.assertEqual(self.ask("verify", calls=calls),
                         {"type": "ok", "findings": [f"order{number} in /scratch" for number in range(1000)]})
        self.assert_unknown(self.ask("verify", calls=[]), "no calls")

    def test_refuses_a_lockstep_that_names_no_operations(self) -> None:
        self.terms = {}
        reply = self.start()
        self.assertEqual(reply["type"], "fail")
        self.assertIn("needs a newer lockstep", reply["error"])

    def test_says_why_it_cannot_start(self) -> None:
        reply = self.start(refuse=True)
        self.assertEqual(reply["type"], "fail")
        self.assertIn("no main at redis://127.0.0.1:1", reply["error"])
        self.assertEqual(self.process.wait(PATIENCE_S), 1)

    def test_passes_on_the_declared_servers(self) -> None:
        self.terms = {**KNOWN, "servers": {"db": "127.0.0.1:2"}}
        self.assertIn(" or 127.0.0.1:2", self.start(refuse=True)["error"])

    def test_keeps_the_outcomes_apart(self) -> None:
        self.start()
        self.assertEqual(self.ask("acquire", key="taken"), {"type": "fail"})
        self.assertEqual(self.ask("acquire", key="contended"), {"type": "fail", "reason": "contention"})
        self.assert_unknown(self.ask("acquire", key="error"), "WRONGTYPE", "server")
        self.assert_unknown(self.ask("acquire", key="no release"), "acquire must return")
        self.assert_unknown(self.ask("release"), "no release")
        self.assert_unknown(self.ask("allow"), "no allow")

    def test_answers_whatever_goes_wrong_in_a_call(self) -> None:
        self.start()
        self.assert_unknown(self.ask("acquire", key="abort"), "abort")
        self.assert_unknown(self.ask("acquire", key="riddle"), "kindOf broke")
        self.assert_unknown(self.ask("acquire", key="no release"), self.misuse)
        self.assert_unknown(self.ask("allow"), self.misuse)

    def test_carries_fields_both_ways(self) -> None:
        self.start()
        text = 'sté\u2028"\n🔒'
        self.assertEqual(self.ask("fill", initial=10**12), {"type": "ok"})
        self.assertEqual(self.ask("read", key=text), {"type": "ok", "value": text})
        self.assertEqual(self.ask("claim", key="k"), {"type": "ok", "task": "k"})
        items = [{"key": "a", "quantity": 1}, {"key": "b", "quantity": 7}]
        self.assertEqual(self.ask("deduct", order_id="o1", per_user=2, items=items)["reason"], "o1 2 7")

    def test_releases_the_innermost_grant_first_and_each_once(self) -> None:
        self.start()
        outer = self.ask("acquire", key="k")
        self.assertEqual(outer["fence"], 1)
        self.assertAlmostEqual(outer["lease_ms"], HOUR_MS, delta=PATIENCE_S * 1000)
        self.assertEqual(self.ask("acquire", key="k", wait_ms=2 * HOUR_MS), {"type": "ok", "fence": 2, "lease_ms": 0})
        self.assert_unknown(self.ask("release", client=2, token="t2"), "no release")
        self.assertEqual(self.ask("extend"), {"type": "fail"})
        self.assert_unknown(self.ask("release"), "grant 2")
        self.assertEqual(self.ask("extend"), {"type": "ok"})
        self.assertEqual(self.ask("release"), {"type": "ok"})
        self.assert_unknown(self.ask("release"), "no release")

    def test_reports_renewal_and_loss(self) -> None:
        self.start()
        self.send("acquire", client=1, key="events", token="t9", ttl_ms=HOUR_MS, wait_ms=0)
        renewal = self.receive()
        self.assertAlmostEqual(renewal.pop("lease_ms"), HOUR_MS, delta=PATIENCE_S * 1000)
        self.assertEqual(renewal, {"event": "extended", "token": "t9"})
        self.assertEqual(self.receive(), {"event": "lost", "token": "t9"})

    def test_a_hung_call_holds_up_neither_other_clients_nor_the_exit(self) -> None:
        self.start()
        self.send("acquire", client=2, key="hang", token="t2")
        self.assertEqual(self.ask("acquire", key="taken"), {"type": "fail"})
        if self.cancels:
            hung = self.send("acquire", client=3, key="hang", token="t3")
            cancel = self.send("cancel", client=3, call=hung)
            replies = {reply["id"]: reply["type"] for reply in (self.receive(), self.receive())}
            self.assertEqual(replies, {hung: "info", cancel: "ok"})
        self.input.close()
        self.assertEqual(self.process.wait(PATIENCE_S), 0)

    def test_starts_afresh_after_a_close(self) -> None:
        if not self.closes:
            self.skipTest("this shim has no close")
        self.assertIs(self.start(close="well")["close"], True)
        threads = []
        for _ in range(3):
            self.send("acquire", client=1, key="events", token="t1", ttl_ms=HOUR_MS, wait_ms=0)
            self.assertEqual([self.receive().get("fence") for _ in range(3)], [None, None, 1])
            threads.append(len(os.listdir(f"/proc/{self.process.pid}/task")))
            self.assertEqual(self.ask("close"), {"type": "ok"})  # The puppet reports a loss, which must not come.
            self.assertEqual(self.init(close="well")["workload"], "lock")
            self.assert_unknown(self.ask("release"), "no release")
        self.assertLess(threads[-1], threads[0] + 2)

    def start_handler(self, **options: object) -> Message:
        """Returns its `started`, which may come before the answer to `consume` or after it."""
        self.terms = {**KNOWN, "operations": {**KNOWN["operations"], "consume": "nothing"}}
        self.assertIn("consume", self.start(**options)["functions"])
        number = self.send("consume", client=1, key="task1", ttl_ms=HOUR_MS)
        answer, started = sorted((self.receive(), self.receive()), key=lambda line: "event" in line)
        self.assertEqual(answer, {"id": number, "type": "ok"})
        return started

    def reply_to(self, event: Message) -> None:
        # Whatever did not wait for the reply would come before this answer.
        self.assertEqual(self.ask("fill"), {"type": "ok"})
        print(json.dumps({"op": "reply", "ask": event.pop("ask")}), file=self.input, flush=True)

    def test_a_handler_reports_its_task_and_waits_for_the_replies(self) -> None:
        started = self.start_handler()
        about = {"call": self.last_id, "task": "task1"}
        self.reply_to(started)
        self.assertAlmostEqual(started.pop("lease_ms"), HOUR_MS, delta=PATIENCE_S * 1000)
        self.assertEqual(started, {"event": "started", **about})
        self.assertEqual(self.receive(), {"event": "renewed", "lease_ms": 0, **about})
        finished = self.receive()
        self.reply_to(finished)
        self.assertEqual(finished, {"event": "finished", **about})
        self.assertEqual(self.receive(), {"event": "dead", **about})

    def test_a_handler_reports_nothing_after_a_close(self) -> None:
        if not self.closes:
            self.skipTest("this shim has no close")
        self.start_handler(close="well")
        self.assertEqual(self.ask("close"), {"type": "ok"})
        self.assertEqual(self.init()["type"], "ok")
        self.assertEqual(self.ask("fill"), {"type": "ok"})

    def test_says_why_it_cannot_close(self) -> None:
        if not self.closes:
            self.skipTest("this shim has no close")
        self.start(close="badly")
        for text in ("still open", "no close"):
            reply = self.ask("close")
            self.assertEqual(reply["type"], "fail")
            self.assertIn(text, reply["error"])
            self.assertNotIn("close", self.init())

    def test_the_manual_shows_the_example_that_runs(self) -> None:
        self.assertIn((ADAPTERS / self.example).read_text(), (ROOT / "docs/shims.md").read_text())


class Node(Shim):
    command = ["node", HERE / "puppet.js"]
    example = "node/example.js"
    misuse = "TypeError"
    cancels = True

    def test_a_helper_called_verify_is_no_invariant(self) -> None:
        for members, listed in {"acquire() { return this.verify('t1') }": False, "verifies: false": False,
                                "acquire() { return this.verify('t1') }, verifies: true": True}.items():
            self.command = ["node", "--input-type=module", "-e",
                            f"import {{ serve }} from '{(ADAPTERS / 'node/lockstep.js').as_uri()}';"
                            f"serve(() => ({{ workload: 'lock', verify: (token) => false, {members} }}))"]
            self.assertEqual("verify" in self.start()["functions"], listed, members)
        self.assert_unknown(self.ask("verify", calls=[]), "if it is a helper, declare verifies: false")


class Python(Shim):
    command = [ADAPTERS / "python/.venv/bin/python", "-B", HERE / "puppet.py"]
    example = "python/example.py"
    misuse = "TypeError"

    def test_refuses_a_misspelt_keyword(self) -> None:
        self.terms = {**KNOWN, "operations": {"enroll": "grant"}}
        self.assertIn("has enrol; did you mean enroll?", self.start()["error"])

    def test_refuses_a_result_that_lockstep_does_not_know(self) -> None:
        self.terms = {**KNOWN, "results": ["value"]}
        self.start()
        self.assert_unknown(self.ask("claim", key="k"), "TypeError: claim returned task")


class PythonAwaitables(Python):
    """Nothing shows at `init` that this one is asynchronous."""

    command = [*Python.command[:-1], HERE / "puppet_asyncio.py", "nothing"]


class Asyncio(Python):
    command = [*Python.command[:-1], HERE / "puppet_asyncio.py", "start"]
    example = "python/example_asyncio.py"
    cancels = True

    def cancel(self, key: str) -> Message:
        """Sends a call and its cancel in one write, so that the task has had no time to start."""
        call = {"id": 8, "op": "acquire", "client": 1, "key": key, "token": "t1"}
        self.input.write(json.dumps(call) + "\n" + json.dumps({"id": 9, "op": "cancel", "client": 1, "call": 8}) + "\n")
        self.input.flush()
        replies = {reply.pop("id"): reply for reply in (self.receive(), self.receive())}
        self.assertEqual(replies[9], {"type": "ok"})
        return replies[8]

    def test_a_cancelled_call_is_unknown_unless_it_survives(self) -> None:
        self.start()
        self.assert_unknown(self.cancel("hang"), "CancelledError")
        self.assertEqual(self.cancel("stubborn")["type"], "ok")
        self.assertEqual(self.ask("release"), {"type": "ok"})
        self.assertEqual(self.ask("cancel", call=8), {"type": "ok"})

    def test_close_ends_the_tasks_that_remain(self) -> None:
        self.start(close="well")
        self.ask("acquire", key="background")
        self.assertEqual(self.ask("finish")["value"], 1)
        self.assertEqual(self.ask("close"), {"type": "ok"})
        self.init()
        self.assertEqual(self.ask("finish")["value"], 0)


class AsyncioWithPlainStart(Asyncio):
    command = [*Asyncio.command[:-1], "acquire"]


class Go(Shim):
    command = [ADAPTERS / "go/bin/puppet"]
    example = "go/cmd/example/main.go"
    misuse = "runtime error: "
    cancels = True
    closes = False


class Java(Shim):
    target = ADAPTERS / "java/target"
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp",
               f"{target}/test-classes:{target}/classes:{target}/dependency/*", "Puppet"]
    example = "java/src/main/java/lockstep/redisson/Example.java"
    misuse = "NullPointerException"


del Shim  # Only its subclasses name a command.

if __name__ == "__main__":
    unittest.main()
