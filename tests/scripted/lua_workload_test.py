"""A workload of the user's own, from examples/usernames, through every way of running and storing it."""
import shutil

from support import SOURCE, ProgramTest

EXAMPLE = SOURCE / "examples/usernames"
WORKLOAD = (EXAMPLE / "usernames.workload.lua").read_text()
RECIPE = (EXAMPLE / "recipe.lua").read_text()
REPLAY = "lockstep-out/replays/usernames.broken.linearizable.json"
BROKEN = RECIPE.replace('c:call("HSETNX", call.key, call.name, call.user) == 1', """
    not c:call("HGET", call.key, call.name) and c:call("HSET", call.key, call.name, call.user) >= 0""")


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

    def test_live_tells_the_two_apart(self):
        flags = "--mode live --faults none --duration 500ms --set think=0s --set min_iterations=300".split()
        self.assert_status(self.lockstep("run", "usernames.toml", *flags), 0)
        self.assert_status(self.lockstep("run", "usernames.toml", "--recipe", "./broken.lua", *flags), 1)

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
