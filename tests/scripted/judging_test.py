"""Histories that prove less than they seem to, and what the report makes of odd ones."""
import json
import shlex

from support import ProgramTest

PASS, FAIL, INCONCLUSIVE = 0, 1, 3
MS = 1_000_000


def event(ms, process, kind, f, **value):
    return {"time": ms * MS, "process": process, "type": kind, "f": f, "value": value}


def lock_call(ms, process, f, call, outcome="ok"):
    fields = {"call": call, "items": [{"key": "a"}], "subject": process}
    return [event(ms, process, "invoke", f, **fields), event(ms + 1, process, outcome, f, started=ms * MS, **fields)]


def expiry(ms, key, missed=False):
    return [
        event(ms, "nemesis", "info", "ttl-expiry", start=1, keys=[key]),
        event(ms, "nemesis", "info", "ttl-expiry", end=1, missed=missed),
    ]


class JudgingTest(ProgramTest):
    def check_lock(self, between, second, **scenario):
        """Client 1 is granted the lock; then come `between`, and client 2's acquire with the outcome `second`."""
        rules = {"workload": "lock", "keys": ["a", "b"], "ttl_ns": 1000 * MS}
        header = {"format": 1, "scenario": {"require": ["mutual-exclusion"], **scenario}, "rules": rules}
        lines = [header, *lock_call(0, 1, "acquire", 1), *between, *lock_call(50, 2, "acquire", 2, second)]
        lines.append(event(60, 0, "note", "phase", phase="calm"))
        return self.lockstep("check", self.write("h.jsonl", "".join(json.dumps(line) + "\n" for line in lines)))

    def check_transactions(self, *transactions):
        entries = [
            f"{{:process 0, :type :{kind}, :f :txn, :value {transaction}}}\n"
            for transaction in transactions
            for kind in ("invoke", "ok")
        ]
        return self.lockstep("check", self.write("h.edn", "".join(entries)), "--model", "multi-register")

    def test_transactions_prove_something_only_if_a_read_returns_a_value(self):
        writes = "[[:w :x 1] [:w :y 2]]"
        for idle in (writes, "[[:r :x nil] [:w :x 3]]", "[]"):
            ran = self.check_transactions(writes, idle)
            self.assert_status(ran, INCONCLUSIVE)
            self.assertIn("only writes succeeded", ran.stdout)
        self.assert_status(self.check_transactions(writes, "[[:w :x 3] [:r :y 2]]"), PASS)
        self.assert_status(self.check_transactions(writes, "[[:w :x 3] [:r :y 1]]"), FAIL)

    def test_a_named_fault_that_only_missed_was_not_injected(self):
        scenario = {"faults": ["ttl-expiry"], "origin": {"named_checks": [], "named_faults": [0]}}
        self.assert_status(self.check_lock(expiry(10, "b"), "fail", **scenario), PASS)
        ran = self.check_lock(expiry(10, "b", missed=True), "fail", **scenario)
        self.assert_status(ran, INCONCLUSIVE)
        self.assertIn("never injected", ran.stdout)

    def test_a_brief_stall_does_not_hide_what_an_expiry_of_the_key_did(self):
        stall = event(30, 0, "note", "stall", since=25 * MS)
        self.assert_status(self.check_lock([*expiry(10, "a"), stall], "ok"), FAIL)
        self.assert_status(self.check_lock([*expiry(10, "b"), stall], "ok"), PASS)
        self.assert_status(self.check_lock([*expiry(10, "a", missed=True), stall], "ok"), PASS)

    def test_a_command_without_words_is_left_out_of_the_story(self):
        commands = [event(10, 1, "note", "command", call=1, sent=0, words=words, reply="") for words in ([], ["GET"])]
        self.assert_status(self.check_lock(commands, "ok"), FAIL)
        story = self.report()["runs"][0]["checks"]["mutual-exclusion"]["witness"]["story"]
        self.assertEqual([line["text"] for line in story], ["GET"])

    def test_the_replay_command_works_for_a_folder_that_looks_like_a_flag(self):
        self.write("s.toml", 'workload = "lock"\nrecipes = ["lock/get-then-del"]\nfaults = ["gc-pause"]\n')
        ran = self.lockstep("run", "s.toml", "--fail-fast", "--out=-out")
        self.assert_status(ran, FAIL)
        for text in (ran.stdout, (self.folder / "-out" / "summary.md").read_text()):
            told = next(line for line in text.splitlines() if line.startswith("Replay: lockstep "))
            self.assert_status(self.lockstep(*shlex.split(told)[2:]), FAIL)
