"""Runs the steps of the jobs that `lockstep init` writes, with a real archive, as their systems would."""
import os
import re
import shlex
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from installed import InstalledTest, on_debian

RUN_ID = 4242


class Job:
    """What both jobs must do. A subclass has `run_job`, which returns the last step that ran."""

    def setUp(self):
        super().setUp()
        self.archive = self.pack("TGZ", "lockstep-*.tar.gz")
        self.assert_status(self.lockstep("init", "--ci", self.system, "--dir", "app"), 0)
        self.edit("app/lockstep-tests/lock.toml", "workload", "trials = 60\nworkload")
        self.write("tools/apt-get", "#!/bin/sh\n").chmod(0o755)
        self.cache = self.folder / "cache"
        self.cache.mkdir()

    def edit(self, path, old, new):
        self.write(path, (self.folder / path).read_text().replace(old, new, 1))

    def commit(self):
        """To a repository whose build only counts itself, and copies the archive."""
        self.write("source/scripts/package", f"""#!/bin/sh -e
            echo >>{shlex.quote(str(self.folder / "builds"))}
            install -D -t "$(dirname "$0")/../build" {shlex.quote(str(self.archive))}""").chmod(0o755)
        self.assert_status(self.execute("sh", "-ec", """cd source; git init -q -b main; git add .
            git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m next; git tag -f v1"""), 0)
        return {"LOCKSTEP_GIT_URL": str(self.folder / "source"), "LOCKSTEP_REF": "v1"}

    def pipeline(self, variables, event="push"):
        """Each has a fresh checkout, and shares only the cache with the others."""
        self.machine = Path(tempfile.mkdtemp(dir=self.folder))
        self.checkout = shutil.copytree(self.folder / "app", self.machine / "checkout")
        return self.run_job(variables, event)

    def shell(self, script, variables):
        environment = {"PATH": f"{self.folder}/tools:{os.environ['PATH']}", "HOME": str(self.machine)} | variables
        return self.execute("bash", "-eo", "pipefail", "-c", script, cwd=self.checkout, env=environment)

    def seed(self):
        return self.report(self.checkout / "lockstep-out")["runs"][0]["seed"]

    def test_it_prefers_a_url_and_varies_the_seed_only_on_a_schedule(self):
        variables = self.commit() | {"LOCKSTEP_ARCHIVE_URL": self.archive.as_uri()}
        for event, seed in ("push", 1), ("schedule", RUN_ID):
            self.assert_status(self.pipeline(variables, event), 0)
            self.assertEqual(self.seed(), seed)
        self.assertFalse((self.folder / "builds").exists())

    def test_it_builds_once_for_each_commit_even_if_the_gate_fails(self):
        self.edit("app/lockstep-tests/lock.toml", "./lock.lua", "lock/plain-set")
        for builds in 1, 2:
            variables = self.commit()
            for _ in range(2):
                self.assert_status(self.pipeline(variables), 1)
                self.assertEqual(self.report(self.checkout / "lockstep-out")["verdict"], "fail")
                self.assertEqual((self.folder / "builds").read_text().count("\n"), builds)

    def test_branches_that_pin_different_commits_do_not_evict_each_other(self):
        self.commit()
        source = self.commit()
        for ref in "v1~", "v1", "v1~":
            self.assert_status(self.pipeline(source | {"LOCKSTEP_REF": ref}), 0)
        self.assertEqual((self.folder / "builds").read_text().count("\n"), 2)

    def test_it_fails_with_the_cause_if_it_cannot_get_lockstep(self):
        source = self.commit()
        for variables, status, cause in (({}, 1, "or LOCKSTEP_ARCHIVE_URL"),
                                         (source | {"LOCKSTEP_REF": ""}, 1, "LOCKSTEP_REF: set this"),
                                         (source | {"LOCKSTEP_REF": "scripts"}, 128, "invalid reference: scripts"),
                                         (source | {"LOCKSTEP_ARCHIVE_URL": f"{self.archive.as_uri()}x"}, 37, "curl")):
            with self.subTest(cause):
                ran = self.pipeline(variables)
                self.assert_status(ran, status)
                self.assertIn(cause, ran.stderr)


@on_debian
class GitHub(Job, InstalledTest):
    system = "github"

    def workflow(self):
        return yaml.load((self.folder / "app/.github/workflows/lockstep.yml").read_text(), yaml.BaseLoader)

    def run_job(self, variables, event):
        context = defaultdict(str, {f"vars.{name}": value for name, value in variables.items()})
        context |= {"github.event_name": event, "github.run_id": str(RUN_ID)}

        def evaluate(expression):
            python = re.sub(r"\w+(\.[\w-]+)+", lambda name: repr(context[name[0]]), expression.strip("${ }"))
            return eval(python.replace("&&", "and").replace("||", "or"))

        files = {name: self.machine / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH")}
        files["GITHUB_PATH"].touch()
        environment = {name: evaluate(value) for name, value in self.workflow()["env"].items()}
        context |= {f"env.{name}": value for name, value in environment.items()}
        environment |= {name: str(path) for name, path in (files | {"RUNNER_TEMP": self.machine}).items()}

        for step in self.workflow()["jobs"]["lockstep"]["steps"]:
            action, name = step.get("uses", ""), f"steps.{step.get('id')}"
            if action.startswith(("actions/checkout@", "actions/upload-")) or not evaluate(step.get("if", "True")):
                continue
            if action:
                entry, file = self.cache / evaluate(step["with"]["key"]), self.checkout / step["with"]["path"]
                if action.startswith("actions/cache/save@"):
                    shutil.copy(file, entry)
                elif entry.exists():
                    shutil.copy(entry, file)
                    context[f"{name}.outputs.cache-hit"] = "true"
                continue
            files["GITHUB_OUTPUT"].write_text("")
            added = "".join(f"PATH={shlex.quote(path)}:$PATH\n" for path in files["GITHUB_PATH"].read_text().split())
            ran = self.shell(added + step["run"], environment)
            if ran.returncode != 0:
                break
            context[f"{name}.outcome"] = "success"
            for key, value in re.findall("(.+?)=(.*)", files["GITHUB_OUTPUT"].read_text()):
                context[f"{name}.outputs.{key}"] = value
        return ran

    def test_a_push_to_a_pull_request_starts_one_run(self):
        events = self.workflow()["on"]
        self.assertLessEqual({"pull_request", "schedule"}, set(events))
        self.assertEqual(events["push"], {"branches": ["main", "master"]})


@on_debian
class GitLab(Job, InstalledTest):
    system = "gitlab"

    def run_job(self, variables, event):
        job = yaml.safe_load((self.folder / "app/.gitlab/lockstep.yml").read_text())["lockstep"]
        kept, = job["cache"]["paths"]
        shutil.copytree(self.cache, self.checkout / kept)
        given = {"CI_PIPELINE_SOURCE": event, "CI_PIPELINE_ID": str(RUN_ID), "TMPDIR": str(self.machine)}
        ran = self.shell("\n".join(job["before_script"] + job["script"]), variables | given)
        if ran.returncode == 0 or job["cache"].get("when") == "always":
            shutil.rmtree(self.cache)
            shutil.copytree(self.checkout / kept, self.cache)
        return ran

    def test_the_cache_drops_only_builds_that_have_long_been_unused(self):
        self.commit()
        source = self.commit()
        for ref in "v1~", "v1":
            self.assert_status(self.pipeline(source | {"LOCKSTEP_REF": ref}), 0)
        for archive in self.cache.rglob("*.tar.gz"):
            os.utime(archive, (0, 0))
        self.assert_status(self.pipeline(source), 0)
        used = self.execute("git", "-C", "source", "rev-parse", "v1").stdout.strip()
        self.assertEqual([archive.name for archive in self.cache.rglob("*.tar.gz")], [f"{used}.tar.gz"])
