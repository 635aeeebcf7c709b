"""Adapters whose processes come and go."""

import signal
import subprocess

from support import PROBE, PROGRAM, ProgramTest, eventually

# The run's first process, after the one that is asked for its traits, grants a call without a command and dies.
FIRST_ONE_CHEATS = f"""
mkdir interviewed 2>/dev/null || ! mkdir cheated 2>/dev/null || {{
    read -r _; echo '{{"id":1,"type":"ok"}}'
    read -r _; echo '{{"id":2,"type":"ok"}}'
    read -r _; exit 1
}}
echo >> started
exec {PROBE}
"""

DIES_OF_A_TYPO = """import json, sys
for line in sys.stdin:
    call = json.loads(line)
    if call["op"] == "release":
        unlok()
    print(json.dumps({"id": call["id"], "type": "ok", "workload": "lock"}), flush=True)
"""


class AdapterLives(ProgramTest):
    def test_a_process_that_bypassed_the_proxy_counts_after_it_is_freed(self):
        self.write("adapter.sh", FIRST_ONE_CHEATS)
        self.write("s.toml", "workload = 'lock'\nclients = 1\nthink = '0s'\nduration = '10m'\noptions.die_at = 4")
        command = [PROGRAM, "run", "s.toml", "--adapter", "exec sh adapter.sh"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True) as run:
            started = self.folder / "started"
            replaced_often = eventually(lambda: started.exists() and started.stat().st_size >= 6)
            run.send_signal(signal.SIGINT)
            said = run.communicate()[0]
        self.assertTrue(replaced_often, said)
        self.assertIn("without a command through the proxy", said)

    def test_an_untested_refund_is_noted(self):
        self.write("s.toml", "workload = 'stock'\nclients = 1\nduration = '50ms'\n"
                             "min_iterations = 100\noptions.declares.functions = ['refund']")
        ran = self.lockstep("run", "s.toml", "--adapter", PROBE)
        self.assert_status(ran, 0)
        self.assertIn("not tested: refunds: stock.refund_share is 0", ran.stdout)

    def test_one_that_dies_of_its_own_mistake_fails(self):
        self.write("dies.py", DIES_OF_A_TYPO)
        ran = self.lockstep("run", "lock", "--adapter", "python3 dies.py", "--faults", "none", "--clients", "1",
                            "--duration", "1ms", "--set", "min_iterations=3", "--require", "no-unexplained-error")
        self.assert_status(ran, 1)
        self.assertIn("NameError", "".join(self.report()["runs"][0]["errors"]))
