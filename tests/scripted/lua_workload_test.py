"""A workload of the user's own, from examples/usernames, through every way of running and storing it."""
import shlex
import shutil
import sys

from support import SOURCE, ProgramTest

EXAMPLE = SOURCE / "examples/usernames"
WORKLOAD = (EXAMPLE / "usernames.workload.lua").read_text()
RECIPE = (EXAMPLE / "recipe.lua").read_text()
REPLAY = "lockstep-out/replays/usernames.broken.linearizable.json"
BROKEN = RECIPE.replace('c:call("HSETNX", call.key, call.name, call.user) == 1', """
    not c:call("HGET", call.key, call.name) and c:call("HSET", call.key, call.name, call.user) >= 0""")
CLAIMS_ONLY = """local won = {}
return { name = "usernames",
  operations = { claim = { arguments = { "name" }, returns = "yes_or_no" } },
  iteration = function(w)
    local name = w:pick(2)
    if w:call("claim", { name = name }) then
      assert(not won[w.key .. name])
      won[w.key .. name] = true
    end
  end,
  model = { initial = {}, step = function(taken, call)
    local free = not taken[call.name]
    taken[call.name] = true
    return taken, free
  end },
  invariants = { once = { ok = function(taken, call)
    if taken[call.name] then return "taken twice" end
    taken[call.name] = true
  end } } }"""
REMEMBERS = """local mine = {}
return { workload = "usernames",
  setup = function(c) c:call("SET", "ready", 1) end,
  claim = function(c, call)
    assert(c:call("GET", "ready"))
    local row = call.key .. call.name
    if mine[row] or c.db:get(row) or c:call("SETNX", row, 1) == 0 then return false end
    mine[row] = true
    c.db:set(row, 1)
    return true
  end }"""
ADAPTER = """import socket
from urllib.parse import urlparse
from lockstep import Adapter, Ok, serve

def start(init):
    node = urlparse(init.nodes[0])
    redis = socket.create_connection((node.hostname, node.port)).makefile("rw", newline="")

    def ask(*words):
        redis.write(f"*{len(words)}\\r\\n" + "".join(f"${len(word)}\\r\\n{word}\\r\\n" for word in words))
        redis.flush()
        line = redis.readline().strip()
        return None if line == "$-1" else redis.readline().strip() if line[0] == "$" else line

    return Adapter("usernames", claim=lambda call: ask("HSETNX", call.key, call.name, call.user) == ":1",
                   give_up=lambda call: ask("HDEL", call.key, call.name),
                   owner=lambda call: Ok(value=ask("HGET", call.key, call.name)))

serve(start)
"""


class Example(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(EXAMPLE, self.folder, dirs_exist_ok=True)
        self.write("broken.lua", BROKEN)

    def change(self, *pairs):
        text = WORKLOAD
        for old, new in pairs:
            self.assertIn(old, text)
            text = text.replace(old, new)
        self.write("usernames.workload.lua", text)
        return text

    def run_it(self, *flags):
        return self.lockstep("run", "usernames.toml", "--trials", "60", *flags)

    def run_broken(self, *flags):
        return self.run_it("--recipe", "./broken.lua", *flags)


class Running(Example):
    def test_a_failure_is_shrunk_and_opens_without_the_workloads_file(self):
        ran = self.run_broken()
        self.assert_status(ran, 1)
        self.assertIn("linearizable VIOLATED with no fault  (4 commands, 0 faults)", ran.stdout)
        (self.folder / "usernames.workload.lua").unlink()
        self.assertNotIn(str(self.folder), (self.folder / REPLAY).read_text())
        self.assert_status(self.lockstep("replay", REPLAY), 1)
        self.assert_status(self.lockstep("replay", REPLAY, "--recipe", "./recipe.lua"), 0)
        run = self.report()["runs"][0]
        self.assert_status(self.lockstep("check", "lockstep-out/" + run["history"], "--out", "again"), 1)
        self.assertEqual(self.report("again")["runs"][0]["digest"], run["digest"])

    def test_a_regression_runs_todays_workload(self):
        self.assert_status(self.run_broken(), 1)
        shutil.copy(self.folder / REPLAY, self.folder / "failure.json")
        flags = "--set", 'regressions=["failure.json"]', "--set", "clients=1", "--faults", "none"
        self.assert_status(self.run_broken(*flags), 1)
        self.change(("return owners, owner == nil", "return owners, nil .. 1"))
        self.assert_status(self.run_broken(*flags), 2)

    def test_shards_add_up_to_the_whole_run(self):
        self.change(("  model = {", "  invariants = { z = { ok = print and function() end } },\n  model = {"))
        self.assert_status(self.run_broken(), 1)
        for shard in "12":
            self.run_broken("--shard", shard + "/2", "--out", shard)
        (self.folder / "usernames.workload.lua").unlink()
        self.assert_status(self.lockstep("merge", "1", "2", "--out", "merged"), 1)
        whole, merged = (self.report(out)["runs"][0] for out in ("lockstep-out", "merged"))
        self.assertEqual(merged["digest"], whole["digest"])
        self.assertEqual(*([(name, check["violations"]) for name, check in run["checks"].items()]
                           for run in (whole, merged)))

    def test_trials_draw_a_parameter_unless_the_scenario_sets_it(self):
        self.write("broken.lua", RECIPE.replace('{ value = c:call', '{ value = call.name ~= "name5" and c:call'))
        ran = self.run_broken()
        self.assert_status(ran, 1)
        self.assertIn("usernames.names = 5", ran.stdout)
        self.assert_status(self.run_broken("--set", "usernames.names=4"), 0)
        self.assertIn("usernames.names", self.run_it("--set", "usernames.names=0").stderr)

    def test_an_operation_that_the_recipe_lacks_is_named(self):
        self.write("broken.lua", RECIPE.replace("  owner = ", "  holder = "))
        ran = self.run_broken()
        self.assert_status(ran, 2)
        self.assertIn("needs `owner`", ran.stderr)
        optional = ("read_only = true", "read_only = true, optional = true")
        self.change(optional)
        self.assertIn("usernames.workload.lua:15: broken.lua has no `owner`", self.run_broken().stderr)
        self.change(optional, ("if w:chance(0.3)", "if w.has.owner and w:chance(0.3)"))
        self.assert_status(self.run_broken(), 0)
        self.assertIn("`owner`: the code has none", self.report()["runs"][0]["not_tested"])

    def test_an_operation_that_is_never_called_leaves_the_run_inconclusive(self):
        self.change(("w:chance(0.3)", "w:chance(0)"))
        ran = self.run_it()
        self.assert_status(ran, 3)
        self.assertIn("`owner` never succeeded", ran.stdout)

    def test_an_argument_may_have_the_name_of_a_built_in_one(self):
        self.change(('{ "name" }', '{ "name", "items" }'), ("{ name = name })", "{ name = name, items = 3 })"))
        self.assert_status(self.run_it(), 0)

    def test_a_model_that_is_too_costly_is_unknown(self):
        step = "local owner = owners[call.name]"
        self.change((step, step + "; owners.log = (owners.log or ('x'):rep(1 << 22)) .. call.op"),
                    (", read_only = true", ""))
        self.assert_status(self.lockstep("run", "usernames.toml", "--trials", "2"), 3)
        check = self.report()["runs"][0]["checks"]["linearizable"]
        self.assertEqual(check["result"], "unknown")
        self.assertIn("too costly", check["reason"])


class Live(Example):
    """The example's names are soon all taken for good, so a live run has to empty them again and again."""

    def run_live(self, *flags):
        return self.lockstep("run", "usernames.toml", "--mode", "live", *flags)

    def test_the_defaults_tell_the_two_apart(self):
        self.assert_status(self.run_live(), 0)
        self.assert_status(self.run_live("--recipe", "./broken.lua"), 1)

    def test_rounds_start_empty_and_are_judged_alone_in_a_stored_history_too(self):
        """All that could remember a name does: Redis, the database, the recipe and the workload's file."""
        self.write("remembers.lua", REMEMBERS)
        self.write("usernames.workload.lua", CLAIMS_ONLY)
        self.assert_status(self.run_live("--recipe", "./remembers.lua", "--faults", "none"), 0)
        run = self.report()["runs"][0]
        # Two names on each of two keys are all that one round has.
        self.assertGreater(run["load"]["operations"]["claim"]["ok_per_s"], 2)
        self.assert_status(self.lockstep("check", "lockstep-out/" + run["history"], "--out", "again"), 0)

    def test_a_name_that_expires_after_many_ttls_is_still_found(self):
        expires = """function(c, call) return c:eval([[local new = redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[2])
          if new == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end return new]], { call.key },
          { call.name, call.user, 20 * call.ttl_ms }) == 1 end"""
        claim = 'function(c, call) return c:call("HSETNX", call.key, call.name, call.user) == 1 end'
        self.write("broken.lua", RECIPE.replace(claim, expires))
        self.assert_status(self.run_live("--recipe", "./broken.lua", "--faults", "none"), 1)

    def test_what_reset_writes_is_there_in_each_round(self):
        self.write("mine.lua", RECIPE.replace('c:call("HSETNX"', 'c:call("GET", "open") and c:call("HSETNX"'))
        ran = self.run_live("--recipe", "./mine.lua", "--faults", "none", "--set", "verify.command=true",
                            "--set", "verify.reset=redis-cli -h {redis_host} -p {redis_port} SET open 1")
        self.assert_status(ran, 0)

    def test_an_adapter_whose_state_is_used_up_does_not_pass(self):
        shutil.copy(SOURCE / "adapters/python/lockstep.py", self.folder)
        self.write("names.py", ADAPTER)
        ran = self.run_live("--adapter", shlex.join([sys.executable, "names.py"]), "--faults", "none")
        self.assert_status(ran, 3)
        self.assertIn("every `claim` was refused for the last", ran.stdout)


class Mistakes(Example):
    def test_each_is_exit_2_with_its_line(self):
        invariant = "  model = {"
        for old, new, line, words in [
            ("  iteration =", "  iteraton =", 12, 'did you mean "iteration"?'),
            ('returns = "nothing"', 'returns = "nothin"', 8, 'did you mean "nothing"?'),
            (', returns = "nothing"', "", 8, "`give_up` needs `returns`"),
            ('{ "name" }', '{ "key" }', 9, 'uses the name "key"'),
            ("names = {", "clients = {", 4, 'uses the name "clients"'),
            ("vary = { 1, 5 }", "vary = { 1.5 }", 4, "cannot be 1.5"),
            ("initial = {},", "", 21, "needs `initial`"),
            ("if w:chance(0.3) then", "if then", 14, "unexpected symbol"),
            ("w:chance(0.3)", "math.random() < 0.3", 14, "use w:pick"),
            ("w:chance(0.3)", "w.has.ownr", 14, 'did you mean "owner"?'),
            ("names = {", "user = 1.5, names = {", 4, "cannot be 1.5"),
            ("w:chance(0.3)", "w.chance(0.3)", 14, "with a colon"),
            ("w.parameters.names", "w.parameters.name", 13, "w:pick needs"),
            ('w:call("owner"', 'w:call("ownr"', 15, 'did you mean "owner"?'),
            ("{ name = name })", "{ name = nme })", 15, "needs the argument `name`"),
            ("{ name = name })", "{ name = name, usr = 1 })", 15, '"usr" is not among'),
            ("{ name = name })", "{ name = print })", 15, "a function"),
            ("if w:chance(0.3) then", "while true do end if true then", 14, "endless loop"),
            ("if w:chance(0.3) then", "while true do w:sleep(1) end if true then", 14, "1000 times"),
            ("owners[call.name]\n", "owners[call.name] while true do end\n", 24, "endless loop"),
            ("owners[call.name]\n", "('x'):rep(1 << 30)\n", 24, "512 MiB"),
            ("owners[call.name]\n", "owners[call.name].x.y\n", 24, "attempt to index"),
            ("owners[call.name]\n", "error({})\n", 24, "raised a table"),
            ("return owners, owner == nil", "return owners", 23, "true or false for `claim`"),
            ("return owners, owner == nil", "return nil, true", 23, "returned no state"),
            ("return owners, owner == nil", "n = (n or 0) + 1 return { n }, true", 23, "two results"),
            ("return owners, owner end", "return { 1 }, owner end", 23, "is `read_only`"),
            (invariant, "  invariants = { a = { okay = print } }," + invariant, 21, 'unknown field "okay"'),
            (invariant, "  invariants = { a = { ok = function() return true end } }," + invariant, 21, "a sentence"),
            (invariant, "  invariants = { progress = { ok = print } }," + invariant, 21, "a check"),
        ]:
            with self.subTest(new):
                self.change((old, new))
                ran = self.run_it()
                self.assert_status(ran, 2)
                self.assertRegex(ran.stderr, f"lockstep: usernames.workload.lua:{line}: ")
                self.assertIn(words, ran.stderr)

    def test_a_workload_that_judges_nothing_is_refused(self):
        self.write("usernames.workload.lua", WORKLOAD[:WORKLOAD.index("  model = {")] + "}")
        ran = self.run_it()
        self.assert_status(ran, 2)
        self.assertIn("needs a `model` or `invariants`", ran.stderr)

    def test_a_mistake_in_a_check_ends_a_live_run_too(self):
        self.change(("  model = {", "  invariants = { a = { ok = function(s) return s.a.b end } }, model = {"))
        ran = self.lockstep("run", "usernames.toml", "--mode", "live", "--faults", "none", "--duration", "200ms")
        self.assert_status(ran, 2)
        self.assertIn("usernames.workload.lua:21: attempt to index", ran.stderr)

    def test_a_missing_file_is_named(self):
        ran = self.run_it("--set", "workload=./other.lua")
        self.assert_status(ran, 2)
        self.assertIn("there is no workload file other.lua", ran.stderr)
