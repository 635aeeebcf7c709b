"""What `lockstep init --service` writes: as it is, and once it has been pointed at a service."""
import re
import shlex
import shutil
import sys

import yaml

from support import SOURCE, ProgramTest

STARTERS = sorted(file.stem for file in (SOURCE / "templates/recipes").glob("*.lua"))
WITH_INVARIANT = ["idempotency", "stock"]
# What each scenario is there to check.
MAIN_CHECKS = {"cache": "no-stale-read", "idempotency": "same-answer", "joint-lock": "lease-exclusion",
               "leader-election": "lease-exclusion", "limiter": "rate-bound", "lock": "lease-exclusion",
               "queue": "no-lost-task", "read-write-lock": "no-starvation", "register": "linearizable",
               "stock": "no-overdraft"}


class InitService(ProgramTest):
    def init(self, starter, ci="none"):
        ran = self.lockstep("init", starter, "--service", "--ci", ci)
        self.assert_status(ran, 0)
        return ran.stdout

    def edit(self, name, pattern, replacement):
        file = self.folder / "lockstep-tests" / name
        text, count = re.subn(pattern, lambda _: replacement, file.read_text())
        self.assertEqual(count, 1, f"{pattern} in {name}")
        file.write_text(text)

    def put_in_command(self, starter):
        """The service is in the root, and the command does not say so."""
        shutil.copy(SOURCE / "tests/scripted/reference_service.py", self.folder)
        command = shlex.join([sys.executable, "-S", "reference_service.py"])
        self.edit(f"{starter}.toml", "PUT-YOUR-COMMAND-HERE", command)

    def fill_in_invariant(self, starter):
        self.edit(f"verify_{starter}.py", r"sys\.exit\(.*",
                  'import os; return [name.split(".")[0] for name in os.listdir(folder) if name.endswith(".effect")]')

    def run_starter(self, starter, status, *flags):
        ran = self.lockstep("run", f"lockstep-tests/{starter}.toml", "--trials", "15", "--jobs", "1", *flags)
        self.assert_status(ran, status)
        return ran.stdout + ran.stderr

    def test_each_scenario_is_refused_as_it_is_and_passes_with_a_sound_service(self):
        self.assertCountEqual(MAIN_CHECKS, STARTERS)
        for starter in STARTERS:
            with self.subTest(starter):
                self.assertIn(f"lockstep run lockstep-tests/{starter}.toml", self.init(starter))
                self.assertIn("PUT-YOUR-COMMAND-HERE", self.run_starter(starter, 2))
                self.put_in_command(starter)
                if starter in WITH_INVARIANT:
                    self.fill_in_invariant(starter)
                self.run_starter(starter, 0)
                checks = self.report()["runs"][0]["checks"]
                self.assertEqual(checks[MAIN_CHECKS[starter]]["result"], "held")

    def test_an_invariant_passes_nothing_until_it_is_filled_in_and_then_finds_a_repeat(self):
        for starter in WITH_INVARIANT:
            with self.subTest(starter):
                self.assertIn(f"In lockstep-tests/verify_{starter}.py", self.init(starter))
                self.put_in_command(starter)
                self.assertIn("checks nothing yet", self.run_starter(starter, 3, "--faults", "none"))
                self.fill_in_invariant(starter)
                said = self.run_starter(starter, 1, "--faults", "duplicate-request",
                                        "--set", "service.env.REPEAT_EFFECTS=yes")
                self.assertRegex(said, r"(was charged|had its effect) \d+ times")

    def test_the_jobs_have_python_and_the_place_that_the_steps_name(self):
        for starter, ci, path in [("lock", "github", ".github/workflows/lockstep.yml"),
                                  ("stock", "gitlab", ".gitlab/lockstep.yml")]:
            with self.subTest(ci):
                self.assertIn(f"In {path}, install what your service needs", self.init(starter, ci))
                job = (self.folder / path).read_text()
                self.assertRegex(job, r"(?s)# Install what your service needs.*lockstep run lockstep-tests")
                plain = (SOURCE / f"templates/ci/{ci}.yml").read_text()
                self.assertEqual(yaml.safe_load(job),
                                 yaml.safe_load(plain.replace(" redis-server", " python3 redis-server")))

    def test_a_service_has_no_adapter(self):
        ran = self.lockstep("init", "--service", "--adapter", "python")
        self.assert_status(ran, 2)
        self.assertIn("--service or --adapter, not both", ran.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])
