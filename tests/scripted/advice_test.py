"""Advice that the program gives is followed, and must not be refused as bad input."""
import re
import shlex
import shutil

from service_test import DEDUCT, SERVICE
from support import PROBE, SOURCE, ProgramTest

QUICK = ("--trials", "2", "--faults", "none")
BRIEFLY = ("--duration", "100ms", "--set", "min_injections=0")


class Advice(ProgramTest):
    def said(self, *arguments):
        ran = self.lockstep(*arguments)
        return ran.stdout + ran.stderr

    def follow(self, *arguments):
        ran = self.lockstep(*arguments)
        self.assertIn(ran.returncode, (0, 1, 3), f"{ran.args}\n{ran.stderr}")
        return ran

    def refusal(self, *arguments):
        ran = self.lockstep(*arguments)
        self.assert_status(ran, 2)
        return ran.stderr

    def test_the_command_for_a_recipe_runs_it(self):
        for recipe in sorted(SOURCE.glob("templates/recipes/*.lua")):
            shutil.copy(recipe, self.folder / "my own.lua")
            for typed in ["run"], ["compare"], []:
                with self.subTest(recipe.stem, typed=typed):
                    command = re.search(r"lockstep (run [^`\n]*)", self.refusal(*typed, "my own.lua"))[1]
                    self.follow(*shlex.split(command), *QUICK)

    def test_the_commands_after_a_failure_run(self):
        said = self.said("run", "lock", "--recipe", "lock/plain-set", "--out", "my out", *QUICK)
        commands = re.findall(r"(?:Replay|More): lockstep (.*)", said)
        self.assertEqual({command.split()[0] for command in commands}, {"replay", "report"})
        for command in commands:
            self.follow(*shlex.split(command))

    def test_each_key_that_low_demand_names_can_be_set(self):
        values = {"think": "1ms", "hold": "10ms", "duration": "1s", "keys": "2"}
        for starter in "lock", "stock", "limiter", "register", "cache", "idempotency":
            with self.subTest(starter):
                self.follow("run", starter, *QUICK, "--clients", "1", "--set", "calls=1", "--set", "vary=false")
                reasons = " ".join(reason.partition("; ")[2] for reason in self.report()["runs"][0]["reasons"])
                keys = re.findall(r"\b(\w+\.\w+|clients|calls|think|duration)\b", reasons)
                self.assertIn("clients", keys)
                self.follow("run", starter, *QUICK,
                            *(f"--set={key}={values.get(key.rpartition('.')[2], '5')}" for key in keys))

    def test_a_hint_at_other_settings_leads_to_a_pass(self):
        self.write("s.toml", "workload = 'limiter'\nrecipes = ['limiter/fixed-window']\nlimiter.contract = 'sliding'")
        hints = re.findall(r"with (--set .*?), no required", self.said("run", "s.toml", "--trials", "400"))
        self.assertTrue(hints)
        for hint in hints:
            self.assert_status(self.lockstep("run", "s.toml", "--trials", "400", *hint.split()), 0)

    def test_the_profile_of_server_faults_suits_every_target(self):
        self.write("s.toml", "workload = 'stock'\n" + SERVICE + DEDUCT)
        lua = ("--recipe", "stock/lua")
        external = ("--redis", f"unix://{self.own_server()}", *BRIEFLY)
        for target in lua, ("--adapter", PROBE), (), lua + external:
            with self.subTest(target):
                self.assertIn("the profile `server`",
                              self.said("run", "s.toml", *target, "--trials", "3", "--faults", "connection-kill"))
                self.follow("run", "s.toml", *target, "--trials", "3", "--faults", "connection-kill,server")

    def test_live_is_advised_for_a_service_with_what_it_needs(self):
        verify = "workload = 'stock'\n" + SERVICE + DEDUCT + "[verify]\ncommand = 'true {redis} {dir}'\n"
        self.write("s.toml", verify)
        self.assertIn("--mode live has those, once [verify] has a `reset`", self.said("run", "s.toml", *QUICK))
        self.write("s.toml", verify + "reset = 'true'")
        self.assertIn("--mode live has those\n", self.said("run", "s.toml", *QUICK))
        self.follow("run", "s.toml", "--mode", "live", *QUICK, *BRIEFLY)

    def test_sim_is_advised_only_where_it_can_run(self):
        exhaustive = ("run", "stock", "--recipe", "stock/lua", "--exhaustive", "0")
        self.assertIn("use --mode sim", self.refusal(*exhaustive, "--mode", "live"))
        self.follow(*exhaustive, "--mode", "sim")
        for flags in (["--redis", f"unix://{self.own_server()}"], ["--sweep"],
                      ["--mode=live", "--set=topology=cluster"], ["--mode=live", "--faults=server-pause"]):
            self.assertNotIn("--mode sim", self.refusal(*exhaustive, *flags))

    def test_live_is_advised_only_where_it_can_run(self):
        run = ("run", "stock", "--recipe", "stock/lua")
        for flag in "--set=topology=replica", "--faults=server-pause":
            self.assertIn("pass --mode live", self.refusal(*run, flag))
            self.follow(*run, flag, "--mode", "live", *BRIEFLY)
            for of_sim in "--exhaustive=0", "--shard=1/2":
                self.assertNotIn("--mode live", self.refusal(*run, flag, of_sim))
        self.assertIn("add --mode live", self.said(*run, *QUICK, "--set=rate=10"))
        self.assertNotIn("--mode live", self.follow(*run, *QUICK, "--set=rate=10", "--shard=1/2").stdout)

    def test_no_topology_is_advised_for_the_users_server(self):
        failover = ("run", "stock", "--faults", "failover")
        self.assertIn("set topology", self.refusal(*failover))
        self.assertIn("cannot run with --redis", self.refusal(*failover, "--redis", f"unix://{self.own_server()}"))
