"""Files as people save and type them mean what clean ones do, or are refused with the cause. Scripts stay as saved."""
import gzip
import hashlib
import json
import re
import subprocess

from support import SOURCE, ProgramTest

NBSP = "\u00a0"

SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF and trailing spaces": lambda text: text.replace("\n", " \t\r\n").encode(),
}
NOT_UTF8 = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "big-endian UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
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

    def test_scenario_profile_and_recipe_however_saved(self):
        self.save(PROJECT)
        clean = self.run_of("s.toml")
        for name, saved in SAVED.items():
            with self.subTest(name):
                self.save({file: PROJECT[file] for file in ("s.toml", "ours.toml")}, saved)
                self.assertEqual(self.run_of("s.toml"), clean)
        self.write("mine.lua", ("#!/usr/bin/lua\n" + PROJECT["mine.lua"]).replace("\n", "\r\n").encode("utf-8-sig"))
        self.assertEqual(self.run_of("s.toml"), clean)

    def test_what_is_not_utf8_is_refused_with_its_file_and_line(self):
        stored = SOURCE / "tests/stored"
        files = PROJECT | {"own": (stored / "history-1.jsonl").read_text(), "edn": EDN, "log": "0 :invoke :read nil\n",
                           "replay": (stored / "replay-1.json").read_text(),
                           "report": (stored / "report-1.json").read_text()}
        commands = {file: ("run", "s.toml") for file in PROJECT} | {
            "own": ("check", "own"), "edn": ("check", "edn", "--model", "cas-register"),
            "log": ("check", "log", "--model", "cas-register"), "replay": ("replay", "replay"),
            "report": ("run", "lock", "--baseline", "report")}
        for file, command in commands.items():
            self.save(files)
            for name, saved in NOT_UTF8.items():
                with self.subTest(name, file=file):
                    self.write(file, saved(files[file]))
                    self.assertRegex(self.refusal(*command), f"{file}(:1: |: .* line 1).*save it as UTF-8")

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
            assert(#"a{NBSP}b " == 5 and #'\\'{NBSP}' == 3 and script("data.bin") == "\\u{{feff}}\\0 \\r\\n")
            return {{ setup = function(c)
              assert(#c.options["My-Key"] == 4 and #c.options.Nested.A_b == 3, "options") end,""")
        options = f"[options]\nMy-Key = '''{NBSP} \n'''\nNested.A_b = \"\\\"{NBSP}\"\n"
        self.save(PROJECT | {"mine.lua": recipe, "data.bin": "\ufeff\0 \r\n", "s.toml": PROJECT["s.toml"] + options})
        self.run_of("s.toml")

    def test_the_server_gets_a_script_byte_for_byte(self):
        scripts = [b"  return 1  \n\n\n", b"\treturn 1\r\n", b"-- caf\xe9\rreturn 1", f"return [[{NBSP} \n]]".encode()]
        inline = f"  return 1 -- {NBSP} \n\n"
        for index, script in enumerate(scripts):
            self.write(f"{index}.lua", script)
        self.write("mine.lua", f"""return {{ workload = "limiter", contract = "fixed", allow = function(c)
              for index = 0, {len(scripts) - 1} do c:eval(script(index .. ".lua")) end
              c:eval([[{inline}]])
              return true
            end }}""")
        self.assert_status(self.lockstep("run", "limiter", "--recipe", "./mine.lua", "--faults", "none",
                                         "--trials", "1", "--jobs", "1"), 1)
        run = self.report()["runs"][0]
        self.assertEqual(run["calls"]["info"], 0)
        history = (self.folder / "lockstep-out" / run["history"]).read_text()
        self.assertEqual(set(re.findall(r'"EVALSHA", ?"(\w+)"', history)),
                         {hashlib.sha1(script).hexdigest() for script in [*scripts, inline.encode()]})

    def test_a_script_that_redis_refuses_as_saved_is_refused(self):
        script, recipe = PROJECT["unlock.lua"], PROJECT["mine.lua"]
        for files, cause in [
            ({"unlock.lua": "\ufeff" + script}, "unlock.lua:1: the server cannot compile .*without a byte-order mark"),
            ({"unlock.lua": script.replace("  ", NBSP)}, "unlock.lua:2: the server cannot compile .*no-break space"),
            ({"mine.lua": recipe.replace("  return taken", f"{NBSP}return taken")}, "at its line 2: .*no-break space"),
            ({"mine.lua": recipe.replace("unlock.lua", "unlock.txt"), "unlock.txt": "\ufeff" + script},
             "unlock.txt:1: the server cannot compile .*without a byte-order mark"),
        ]:
            with self.subTest(cause):
                self.save(PROJECT | files)
                self.assertRegex(self.refusal("run", "s.toml", "--jobs", "1"), cause)

    def test_an_error_in_an_inline_script_has_its_line_with_crlf_too(self):
        self.write("mine.lua", PROJECT["mine.lua"].replace("taken and 1", "taken.x.y").replace("\n", "\r\n"))
        self.write("unlock.lua", PROJECT["unlock.lua"])
        ran = self.lockstep("run", "lock", "--recipe", "./mine.lua", "--faults", "none", "--trials", "1", "--jobs", "1")
        self.assertIn("(at mine.lua:4)", ran.stdout)

    def test_a_loose_name_never_takes_the_place_of_a_file(self):
        for file, arguments in {"flash_sale.toml": ["flash_sale"],
                                "lock/set_nx.lua": ["demo", "--recipe", "lock/set_nx"],
                                "Network.toml": ["demo", "--faults", "Network"]}.items():
            with self.subTest(file):
                self.write(file, "")
                self.assertIn(f'"{arguments[-1]}"', self.refusal("run", *arguments))
        self.assertIn("no file", self.refusal("run", "scenarios/waiting_lock.toml"))

    def test_a_print_that_cannot_be_written_changes_no_verdict(self):
        self.save(PROJECT | {"mine.lua": "print('loaded')\n" + PROJECT["mine.lua"]})
        with open("/dev/full", "w") as full:
            ran = self.lockstep("run", "s.toml", capture_output=False, stdout=subprocess.PIPE, stderr=full)
        self.assert_status(ran, 0)

    def test_what_is_ambiguous_is_refused_with_its_cause(self):
        scenario = PROJECT["s.toml"]
        for name, content, cause in [
            ("s.toml", "# caf\u00e9\n".encode("latin-1"), "s.toml:1: .*save it as UTF-8"),
            ("s.toml", scenario.replace("mode = ", f"mode ={NBSP}"), "s.toml:6: .*no-break space"),
            ("s.toml", "sweep = Yes\r\n", "s.toml:1: .*write true or false"),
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
            ("mine.lua", f"\nreturn{NBSP}{{}}", "mine.lua:2: .*no-break space"),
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
        for text in (EDN, log, as_json):
            self.write("h", text)
            clean = self.outcome("check", "h", "--model", "cas-register", status=1)
            for name, saved in SAVED.items():
                with self.subTest(name, text=text[:20]):
                    self.write("h", saved(text))
                    self.assertEqual(self.outcome("check", "h", "--model", "CAS_REGISTER", status=1), clean)
            self.write("h", f"{NBSP}1".join(text.rsplit(" 1", 1)))
            self.assertRegex(self.refusal("check", "h", "--model", "cas-register"), "h:6: .*no-break space")
