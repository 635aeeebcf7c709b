"""A register may lack `cas`, but never loses its testing unnoticed."""
import json

from support import PROBE, SOURCE, ProgramTest


class RegisterWithoutCas(ProgramTest):
    def run_register(self, *flags):
        return self.lockstep("run", "register", "--trials", "10", *flags)

    def run_adapter(self, **declares):
        table = ", ".join(f"{name} = {json.dumps(value)}" for name, value in declares.items())
        return self.run_register("--adapter", PROBE, "--faults", "none",
                                 "--set", f"options.declares={{ {table} }}")

    def assert_tests_cas(self, ran, tested):
        self.assert_status(ran, 0)
        run = self.report()["runs"][0]
        self.assertEqual("cas" in run["latency_ms"], tested)
        self.assertEqual(any("`cas`" in gap for gap in run["not_tested"]), not tested)
        self.assertEqual("`cas`" in ran.stdout, not tested)

    def test_a_recipe_is_told_what_went_untested(self):
        self.assert_tests_cas(self.run_register("--recipe", "register/get-set"), False)
        self.assert_tests_cas(self.run_register("--recipe", "register/lua-cas"), True)

    def test_stale_reads_and_lost_writes_fail(self):
        sound = (SOURCE / "lua/register/get-set.lua").read_text()
        self.write("lossy.lua", sound.replace("register.value)", 'register.value, "NX")'))
        for recipe in "register/local-copy", "./lossy.lua":
            ran = self.run_register("--recipe", recipe)
            self.assert_status(ran, 1)
            self.assertIn("linearizable VIOLATED", ran.stdout)

    def test_only_a_complete_list_shows_that_an_adapter_lacks_it(self):
        for functions, tested in [([], True), (["setup"], True), (["read"], True), (["read", "write", "cas"], True),
                                  (["read", "write"], False)]:
            with self.subTest(functions):
                self.assert_tests_cas(self.run_adapter(functions=functions), tested)

    def test_a_misspelling_is_refused(self):
        sound = (SOURCE / "lua/register/lua-cas.lua").read_text()
        for name in "cass", "CAS", "csa":
            self.write("mine.lua", sound.replace("cas =", f"{name} ="))
            for ran in (self.run_register("--recipe", "./mine.lua"),
                        self.run_adapter(functions=["read", "write"], unused=[name])):
                self.assert_status(ran, 2)
                self.assertIn('did you mean "cas"?', ran.stderr)
