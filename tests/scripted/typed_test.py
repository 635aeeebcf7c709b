"""Files as people save and type them mean what clean ones do."""
import hashlib
import json
import re
import subprocess

from support import ProgramTest

NBSP = "\u00a0"


def pasted(text):
    """Indents and the spaces at `=` or `:` as a web page gives them."""
    text = re.sub(r"(?m)^ +", lambda indent: NBSP * len(indent[0]), text)
    return text.replace('": ', f'":{NBSP}') if text[0] == "{" else text.replace(" = ", f"{NBSP}={NBSP}")


def windows(text):
    return text.replace("\n", " \t\r\n")


SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF and trailing spaces": lambda text: windows(text).encode(),
    "UTF-16": lambda text: ("\ufeff" + windows(text)).encode("utf-16-le"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no-break spaces": lambda text: pasted(text).encode(),
}

PROJECT = {
    "s.toml": """workload = "lock"  # it's ours, \U0001f512
recipes = ["./mine.lua"]
faults = ["ours.toml", { name = "delay", at = "reply", command = "EVALSHA" }]
require = ["mutual-exclusion"]
topology = "single"
mode = "sim"
trials = 8
[lock]
ttl = "1500ms"
grant_within = "250us"
[tolerate]
mutual-exclusion = ["gc-pause", "delay"]
""",
    "ours.toml": 'faults = [\n  "gc-pause",\n]\n',
    "mine.lua": """local unlock = script("unlock.lua")
local take = [[
  local taken = redis.call("SET", KEYS[1], ARGV[1], "NX", "PX", ARGV[2]) -- it's atomic
  return taken and 1
]]
return {
  workload = "lock",
  needs = { "EVAL" },
  acquire = function(c, lock) return c:eval(take, { lock.key }, { lock.token, lock.ttl_ms }) == 1 end,
  release = function(c, lock) c:eval(unlock, { lock.key }, { lock.token }) end,
}
""",
    "unlock.lua": """if redis.call("GET", KEYS[1]) == ARGV[1] then
  local count = redis.call("DEL", KEYS[1])
  return count
end
""",
}

HURRIED = f"""Workload = "LOCK"
recipes = "./mine.lua "
faults = [" ours.toml", {{ Name = "Delay", at = "REPLY", command = "evalsha " }}]
require = "MUTUAL_EXCLUSION"
topology = "Single"
mode = "SIM{NBSP}"
trials = 8
[Lock]
TTL = " 1.5{NBSP}s"
grant-within = "250 \u00b5s"
[tolerate]
Mutual_Exclusion = ["GC_PAUSE", "delay"]
"""

EDN = """{:process 0, :type :invoke, :f :write, :value 1}
{:process 0, :type :ok, :f :write, :value 1}
{:process 1, :type :invoke, :f :cas, :value [1 2]}
{:process 1, :type :ok, :f :cas, :value [1 2]}
{:process 0, :type :invoke, :f :read, :value nil}
{:process 0, :type :ok, :f :read, :value 1}
"""


class Typed(ProgramTest):
    def save(self, files, saved=str.encode):
        for name, text in files.items():
            self.write(name, saved(text))

    def outcome(self, *arguments, status=0):
        self.assert_status(self.lockstep(*arguments), status)
        run = self.report()["runs"][0]
        checks = {name: (each["result"], each["required"], each["tolerated"]) for name, each in run["checks"].items()}
        return run["recipe"], run["digest"], run["calls"], run["faults"], checks

    def run_of(self, *arguments):
        return self.outcome("run", "--jobs", "1", *arguments)

    def refusal(self, *arguments):
        ran = self.lockstep(*arguments)
        self.assert_status(ran, 2)
        return ran.stderr

    def test_scenario_profile_recipe_and_script_however_saved(self):
        self.save(PROJECT)
        clean = self.run_of("s.toml")
        for name, saved in SAVED.items():
            with self.subTest(name):
                self.save(PROJECT, saved)
                self.assertEqual(self.run_of("s.toml"), clean)
        self.save(PROJECT, lambda text: f"{text}\n  \n".encode())
        self.assertEqual(self.run_of("s.toml"), clean)
        self.save(PROJECT | {"unlock.lua": "-- another script\n" + PROJECT["unlock.lua"]})
        self.assertNotEqual(self.run_of("s.toml"), clean)

    def test_names_durations_and_lists_however_typed(self):
        self.save(PROJECT)
        clean = self.run_of("s.toml")
        recipe = PROJECT["mine.lua"].replace('= "lock"', '= "Lock"').replace('{ "EVAL" }', '"EVAL"')
        self.save({"s.toml": HURRIED, "ours.toml": 'FAULTS = "gc pause"', "mine.lua": recipe})
        self.assertEqual(self.run_of("s.toml"), clean)

    def test_flags_however_typed(self):
        clean = ("lock --recipe lock/set-nx --mode sim --faults gc-pause,network --require lease-exclusion,default "
                 "--trials 8 --history none --set topology=single --set lock.grant_within=2s")
        self.assertEqual(self.run_of(*(word if word[0] == "-" else word.upper().replace("-", "_")
                                       for word in clean.split())), self.run_of(*clean.split()))

    def test_quoted_text_and_data_files_stay_as_they_are(self):
        recipe = PROJECT["mine.lua"].replace("return {\n", f"""
            assert(#"a{NBSP}b " == 5 and #'\\'{NBSP}' == 3 and script("data.bin") == "\\0 \\r\\n")
            return {{ setup = function(c)
              assert(#c.options["My-Key"] == 4 and #c.options.Nested.A_b == 3, "options") end,""")
        options = f"[options]\nMy-Key = '''{NBSP} \n'''\nNested.A_b = \"\\\"{NBSP}\"\n"
        self.save(PROJECT | {"mine.lua": recipe, "data.bin": "\0 \r\n", "s.toml": PROJECT["s.toml"] + options})
        self.run_of("s.toml")

    def test_a_script_whose_hash_the_recipe_spells_out_keeps_that_hash(self):
        script = b"return 1  \r\n\r\n"
        self.write("one.lua", script)
        self.write("mine.lua", f"""local one = script("one.lua")
            return {{ workload = "limiter", allow = function(c)
              assert(c:call("SCRIPT", "LOAD", one) == "{hashlib.sha1(script).hexdigest()}")
              return true
            end }}""")
        self.assert_status(self.lockstep("run", "limiter", "--recipe", "./mine.lua", "--faults", "none",
                                         "--trials", "1", "--set", "limiter.contract=fixed"), 1)
        self.assertEqual(self.report()["runs"][0]["calls"]["info"], 0)

    def test_a_recipe_that_calls_by_hash_has_its_scripts_as_saved(self):
        script = "return 1  \n\n"
        self.write("one.lua", script)
        for source in ('script("one.lua")', f"[[{script}]]"):
            with self.subTest(source):
                self.write("mine.lua", f"""local one = {source}
                    return {{ workload = "limiter", contract = "fixed", allow = function(c)
                      c:call("SCRIPT", "LOAD", one)
                      return c:call("evalsha", c.options.sha, 0) == 1
                    end }}""")
                calls = self.outcome("run", "limiter", "--recipe", "./mine.lua", "--faults", "none", "--trials", "1",
                                     "--set", f"options.sha={hashlib.sha1(script.encode()).hexdigest()}", status=1)[2]
                self.assertEqual(calls["info"], 0)

    def test_a_loose_name_never_takes_the_place_of_a_file(self):
        for file, arguments in {"flash_sale.toml": ["flash_sale"],
                                "lock/set_nx.lua": ["demo", "--recipe", "lock/set_nx"],
                                "Network.toml": ["demo", "--faults", "Network"]}.items():
            with self.subTest(file):
                self.write(file, "")
                self.assertIn(f'"{arguments[-1]}"', self.refusal("run", *arguments))
        self.assertIn("no file", self.refusal("run", "scenarios/waiting_lock.toml"))

    def test_a_script_that_redis_would_refuse_as_saved_gets_a_notice(self):
        self.save(PROJECT)
        for name, noticed in {"byte-order mark": True, "no-break spaces": True,
                              "CRLF and trailing spaces": False}.items():
            self.write("unlock.lua", SAVED[name](PROJECT["unlock.lua"]))
            told = self.lockstep("run", "s.toml", "--jobs", "1").stderr
            self.assertEqual(told.count("unlock.lua has a byte-order mark or no-break spaces"), noticed, name)
        self.write("unlock.lua", PROJECT["unlock.lua"].replace("return ", "return\u202f"))
        self.assertIn("unlock.lua has a byte-order mark or", self.lockstep("run", "s.toml", "--jobs", "1").stderr)
        self.write("mine.lua", pasted(PROJECT["mine.lua"]))
        self.assertIn("mine.lua has no-break spaces", self.lockstep("run", "s.toml", "--jobs", "1").stderr)

    def test_a_notice_or_a_print_that_cannot_be_written_changes_no_verdict(self):
        self.save(PROJECT | {"mine.lua": "print('loaded')\n" + PROJECT["mine.lua"]}, SAVED["no-break spaces"])
        with open("/dev/full", "w") as full:
            ran = self.lockstep("run", "s.toml", capture_output=False, stdout=subprocess.PIPE, stderr=full)
        self.assert_status(ran, 0)

    def test_what_is_ambiguous_is_refused_with_its_cause(self):
        scenario = PROJECT["s.toml"]
        for name, content, cause in [
            ("s.toml", scenario.encode("utf-16-le"), "UTF-16 without a byte-order mark"),
            ("s.toml", scenario.encode("utf-32"), "UTF-32"),
            ("s.toml", scenario.encode("utf-16")[:-1], "damaged or cut short"),
            ("s.toml", "# caf\u00e9\n".encode("latin-1"), "s.toml:1: .*save the file as UTF-8"),
            ("s.toml", scenario.replace("1500ms", "1,500s"), "s.toml:9: .*without a comma"),
            ("s.toml", scenario.replace('"1500ms"', "1500"), "s.toml:9: lock.ttl needs a unit"),
            ("s.toml", scenario.replace('"sim"', "\u201csim\u201d"), "s.toml:6: .*curly quotes"),
            ("s.toml", scenario.replace('"sim"', "SIM"), "s.toml:6: .*text goes in quotes"),
            ("s.toml", "sweep = False", "s.toml:1: .*write true or false"),
            ("s.toml", "Mode = 'live'\n" + scenario, "mode is given twice"),
            ("ours.toml", "faults = 'gc-pause, delay'", "ours.toml:1: .*give one name, or a list"),
            ("mine.lua", "\nreturn { workload = \u2018lock\u2019 }", "mine.lua:2: .*curly quotes"),
            ("mine.lua", PROJECT["mine.lua"].replace('{ "EVAL" }', '"SET, DEL"'), "give one name, or a list"),
            ("mine.lua", PROJECT["mine.lua"].replace('"EVAL"', '"SET DEL"'), "give one name, or a list"),
            ("mine.lua", "return\u200b {}", "mine.lua:1: .*invisible character"),
            ("unlock.lua", "return 1".encode("utf-16-be"), "unlock.lua: .*UTF-16 without a byte-order mark"),
        ]:
            with self.subTest(cause):
                self.save(PROJECT)
                self.write(name, content)
                self.assertRegex(self.refusal("run", "s.toml"), cause)

    def test_code_in_another_language_is_pointed_to_adapters(self):
        self.write("mine.py", "import redis\n")
        self.assertIn("--adapter", self.refusal("run", "lock", "--recipe", "mine.py"))

    def test_histories_replay_files_and_baselines_however_saved(self):
        run = ("run", "lock", "--recipe", "lock/plain-set", "--faults", "gc-pause", "--trials", "4", "--jobs", "1")
        self.assert_status(self.lockstep(*run, "--out", "kept"), 1)
        kept = self.folder / "kept"
        lines = next(kept.glob("histories/*")).read_text().splitlines()
        files = {"history.jsonl": "".join(json.dumps(json.loads(line)) + "\n" for line in lines),
                 "replay.json": min(kept.glob("replays/*")).read_text(),
                 "baseline.json": (kept / "report.json").read_text()}

        def results():
            replayed = self.lockstep("replay", "replay.json")
            self.assert_status(replayed, 1)
            checked = self.outcome("check", "history.jsonl", "--baseline", "baseline.json")
            changes = {check.get("change") for check in self.report()["runs"][0]["checks"].values()}
            self.assertIn("unchanged", changes)
            return replayed.stdout, checked, changes

        self.save(files)
        clean = results()
        for name, saved in SAVED.items():
            with self.subTest(name):
                self.save(files, saved)
                self.assertEqual(results(), clean)

        hurried = files["history.jsonl"].replace('["lock:0"]', '"lock:0"')
        for name in ("gc-pause", "invoke", "ok", "note", "nemesis", "calm", "sim"):
            self.assertIn(f'"{name}"', hurried)
            hurried = hurried.replace(f'"{name}"', f'"{name.upper().replace("-", "_")}"')
        events = hurried.splitlines()[:-1]
        self.write("history.jsonl", "\n".join([*events, lines[-1]]))
        self.assertEqual(results(), clean)

    def test_clients_of_a_history_cannot_share_a_missing_token(self):
        lines = [{"format": 1, "rules": {"workload": "lock", "keys": "a", "ttl_ns": 9}}]
        lines += [{"time": 0, "process": client, "type": "invoke", "f": "acquire",
                   "value": {"call": client, "items": {"key": "a"}}} for client in (1, 2)]
        self.write("h", "".join(json.dumps(line) + "\n" for line in lines))
        self.assertIn('h:3: "subject" is missing', self.refusal("check", "h"))

    def test_jepsen_histories_however_saved(self):
        entries = re.findall(r"process (\d), :type :(\w+), :f :(\w+), :value (.*)}", EDN)
        log = "".join(f"INFO  jepsen.util - {process} :{kind} :{f} {value}\n" for process, kind, f, value in entries)
        as_json = "".join(
            f'{{"process": {process}, "type": "{kind}", "f": "{f}", "value": {value.replace(" ", ", ")}}}\n'
            for process, kind, f, value in entries).replace("nil", "null")
        ways = SAVED | {"no-break spaces": lambda text: text.replace(" ", NBSP).encode()}
        # Long enough for a character of four bytes to lie across two blocks of the reader.
        for text in (EDN, log, as_json, ";  " + "\U0001f512" * 20_000 + "\n" + EDN):
            self.write("h", text)
            clean = self.outcome("check", "h", "--model", "cas-register", status=1)
            for name, saved in ways.items():
                with self.subTest(name, text=text[:20]):
                    self.write("h", saved(text))
                    self.assertEqual(self.outcome("check", "h", "--model", "CAS_REGISTER", status=1), clean)
