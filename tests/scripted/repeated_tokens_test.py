"""The longer search for a service whose lock tokens repeat."""
import json
import shlex
import sys

from support import SOURCE, ProgramTest

COMMAND = shlex.join([sys.executable, "-S", "-B", str(SOURCE / "tests/scripted/counting_lock.py")])
SCENARIO = f"""
workload = "lock"
faults = ["client"]

[service]
command = {json.dumps(f"exec {COMMAND} --port {{port}}")}
env     = {{ REDIS_URL = "{{redis}}" }}
ready   = "GET /healthz"

[service.acquire]
request = "POST /counted/{{n}}/acquire"
json    = {{ ttl_ms = "{{ttl_ms}}" }}
refused = [409]
save    = {{ mine = "token" }}

[service.release]
request = "POST /counted/{{n}}/release"
json    = {{ token = "{{mine}}" }}
"""


class RepeatedTokens(ProgramTest):
    def run_service(self, status, *flags):
        self.write("s.toml", SCENARIO)
        self.assert_status(self.lockstep("run", "s.toml", *flags), status)
        [run] = self.report()["runs"]
        return run

    def test_a_counter_in_each_instance_is_found_beyond_the_usual_trials(self):
        run = self.run_service(1, "--seed", "3")  # one of the quickest that the usual trials miss
        self.assertTrue(run["checks"]["lease-exclusion"]["fails"])
        self.assertIn("a token that no other process can have", run["checks"]["lease-exclusion"]["witness"]["fix"])
        self.assertIn("the search went on after 150 trials", str(run["notes"]))
        self.assertLess(run["trials"], 2000)

    def test_unique_tokens_get_the_usual_trials(self):
        self.assertEqual(self.run_service(0, "--set", "service.env.UNIQUE=1")["trials"], 150)

    def test_so_does_a_run_without_faults_which_could_not_show_the_bug(self):
        self.assertEqual(self.run_service(0, "--faults", "none")["trials"], 150)
