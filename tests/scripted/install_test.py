"""The installed tree, the .deb and the archive, away from the checkout."""
import os
import re
import resource
import shlex
import shutil
import sys
import tarfile
import unittest
from pathlib import Path

from installed import InstalledTest, cached, on_debian
from manual import PAGES
from support import BUILD, SANITIZED, SOURCE

NOBODY = 65534
ORDINARY_USER = dict(user=NOBODY, group=NOBODY, extra_groups=[]) if os.geteuid() == 0 else {}

# It needs no library but the shim.
ADAPTER = """
import socket
import sys
from urllib.parse import urlparse

sys.path.insert(0, sys.argv[1])
from lockstep import Adapter, Grant, serve


def start(init):
    node = urlparse(init.nodes[0])
    line = socket.create_connection((node.hostname, node.port)).makefile("rw", newline="")

    def ask(*words):
        line.write(f"*{len(words)}\\r\\n" + "".join(f"${len(word)}\\r\\n{word}\\r\\n" for word in words))
        line.flush()
        return line.readline()

    def acquire(call):
        taken = ask("SET", call.key, call.token, "NX", "PX", str(call.ttl_ms)) == "+OK\\r\\n"
        return taken and Grant(release=lambda _: ask("DEL", call.key))

    ask("PING")
    return Adapter("lock", acquire=acquire)


serve(start)
"""

SKEWED = """
workload = "lock"
faults   = [{ name = "clock-skew", client = 1 }]
clients  = 2
duration = "1ms"
think    = "1ms"
timeout  = "60s"
lock     = { ttl = "5m", hold = "20ms", keys = 1 }
min_iterations = 500
"""


class Installation(InstalledTest):
    def assert_finds_the_broken_lock(self, program, out, **options):
        self.assert_status(self.execute(program, "run", "demo", "--trials", "100", "--out", out, **options), 0)
        broken, sound = (run["checks"]["lease-exclusion"] for run in self.report(out)["runs"])
        self.assertEqual((broken["result"], sound["result"]), ("violated", "held"))
        self.assert_status(self.execute(program, "replay", out / broken["witness"]["replay"], **options), 1)

    def test_moved_linked_and_read_only_it_serves_an_ordinary_user(self):
        prefix = self.install().rename(self.folder / "moved to: a 'new' place")
        program = self.folder / "link"
        program.symlink_to(prefix / "bin/lockstep")
        self.assert_status(self.execute("chmod", "-R", "a-w", prefix), 0)
        own = self.folder / "own"
        self.write("own/adapter.py", ADAPTER)
        self.write("own/skewed.toml", SKEWED)
        self.assert_status(self.execute("chmod", "-R", "a+rwX", own), 0)
        self.folder.chmod(0o755)
        user = dict(cwd=prefix, env=os.environ | {"TMPDIR": "/tmp"}, **ORDINARY_USER)

        refused = self.execute(program, "run", "demo", **user)
        self.assert_status(refused, 2)
        self.assertRegex(refused.stderr, "--out.*lockstep-out.*Permission denied")

        self.assert_finds_the_broken_lock(program, own / "sim", **user)
        page = (own / "sim/report.html").read_text()
        self.assertIn((SOURCE / "reports/page.css").read_text(), page)
        self.assertEqual("Chart.js v" in page, (BUILD / "share/lockstep/chart.js").exists())

        shim = prefix / "share/lockstep/adapters/python"
        adapter = shlex.join([os.path.realpath(sys.executable), "-B", str(own / "adapter.py"), str(shim)])
        self.assert_status(self.execute(program, "run", own / "skewed.toml", "--adapter", adapter,
                                        "--out", own / "live", **user), 0)
        self.assertGreater(self.report("own/live")["runs"][0]["faults"]["clock-skew"], 0)

        self.assert_status(self.execute(program, "init", "stock", "--dir", own / "app", **user), 0)
        self.assertEqual(self.execute(program, "list", **user).stdout, self.lockstep("list").stdout)

    @unittest.skipIf(SANITIZED or not ORDINARY_USER, "only root can be another user, and a sanitizer adds threads")
    def test_lack_of_processes_is_named_whoever_meets_it(self):
        program = self.install() / "bin/lockstep"
        self.folder.chmod(0o777)
        # The limit counts all of a user's processes, so each try has a user of its own.
        for most, victim in (1, "cannot start a thread"), (2, "cannot be run"), (3, "before it answered"):
            with self.subTest(most=most):
                ran = self.execute(program, "run", "demo", "--jobs", "1", "--out", f"out-{most}",
                                   user=NOBODY - 100 - most, env=os.environ | {"TMPDIR": "/tmp"},
                                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NPROC, (most, most)))
                self.assert_status(ran, 4)
                self.assertRegex(ran.stderr, victim + ".*`ulimit -u`")

    def test_it_holds_what_users_need_and_nothing_that_leads_out_of_it(self):
        prefix = self.install()
        data = prefix / "share/lockstep"
        for folder in "lua", "scenarios", "faults", "templates", "docs":
            self.assert_status(self.execute("diff", "-r", SOURCE / folder, data / folder), 0)
        for name in ("adapters/node/lockstep.js", "adapters/python/lockstep.py", "adapters/go/lockstep/lockstep.go",
                     "adapters/java/src/main/java/lockstep/Lockstep.java", "reports/report.schema.json",
                     "../doc/lockstep/manual/lockstep.d.lua", "../man/man1/lockstep.1"):
            self.assertTrue((data / name).is_file(), name)
        for file in prefix.rglob("*"):
            self.assertNotIn(file.name, ("lint", "node_modules", ".venv", "target"))
            if file.name != "chart.js":
                self.assertTrue(file.resolve().is_relative_to(prefix.resolve()), file)
        if (data / "chart.js").exists() and not (data / "chart.js").is_symlink():
            self.assertIn("Permission is hereby granted", (data / "chart.js.licence").read_text())

    def test_no_library_is_taken_from_the_working_directory(self):
        self.write("libstdc++.so.6", "not a library")
        for program in BUILD / "bin/lockstep", self.install() / "bin/lockstep":
            self.assert_status(self.execute(program, "--version"), 0)

    def test_the_installed_manual_has_no_broken_link(self):
        data = self.install() / "share/lockstep"
        broken = [(page.name, link) for page in PAGES.values() for link in page.links()
                  if not link.startswith("https://")
                  and not ((data / page.name).parent / link.partition("#")[0]).exists()]
        self.assertEqual(broken, [])

    def test_a_missing_part_is_named_when_it_is_needed(self):
        prefix = self.install().resolve()
        aside = self.folder / "aside"
        for name in "lib", "lib/lockstep/server-reaper", "lib/lockstep/clock_shim.so", "share":
            part = prefix / name
            with self.subTest(name):
                part.rename(aside)
                ran = self.execute(prefix / "bin/lockstep", "run", "demo")
                helped = self.execute(prefix / "bin/lockstep", "help", "run")
                aside.replace(part)
                self.assert_status(ran, 4)
                self.assertIn(str(part), ran.stderr)
                self.assert_status(helped, 0)

    def test_a_plain_build_needs_no_library_of_the_tests(self):
        hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("GTest", "rapidcheck", "benchmark", "EXPAT")]
        tools = [f"-D{name}={cached(name)}" for name in ("CMAKE_GENERATOR", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER")]
        self.assert_status(self.execute(cached("CMAKE_COMMAND"), "-S", SOURCE, "-B", "build", *hidden, *tools), 0)
        self.assertEqual(cached("LOCKSTEP_TESTS", self.folder / "build"), "OFF")

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "a .deb is built on Debian and its relatives")
    def test_the_package_names_what_it_needs_and_runs(self):
        package = self.pack("DEB", "lockstep_*.deb")

        def field(name):
            return self.execute("dpkg-deb", "--field", package, name).stdout

        self.assertEqual("lockstep " + field("Version"), self.lockstep("--version").stdout)
        for needed in "redis-server", "libc6", "liblua5.4", "libssl", "libzstd":
            self.assertRegex(field("Depends"), "(^|, )" + re.escape(needed))
        for line in self.execute("dpkg-deb", "--contents", package).stdout.splitlines():
            self.assertRegex(line, r"^([-d]rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./usr/")

        self.assert_status(self.execute("dpkg-deb", "--extract", package, "root"), 0)
        usr = self.folder / "root/usr"
        for name in ("man/man1/lockstep.1.gz", "bash-completion/completions/lockstep",
                     "zsh/vendor-completions/_lockstep"):
            self.assertTrue((usr / "share" / name).is_file(), name)
        self.assert_finds_the_broken_lock(usr / "bin/lockstep", self.folder / "out")

    @on_debian
    def test_the_archive_brings_its_libraries_and_runs_from_any_folder(self):
        archive = self.pack("TGZ", "lockstep-*.tar.gz")
        with tarfile.open(archive) as members:
            self.assertEqual({member.mode for member in members if not member.issym()}, {0o755, 0o644})
        prefix = self.folder.resolve() / "unpacked to: a 'new' place"
        prefix.mkdir()
        self.assert_status(self.execute("tar", "-xzf", archive, "--strip-components=1", "-C", prefix), 0)

        outside = set()
        for file in prefix / "bin/lockstep", *prefix.glob("lib/lockstep/[cs]*"):
            for name, path in re.findall(r"(\S+) => (.*?)(?: \(0x.*)?$", self.execute("ldd", file).stdout, re.M):
                if Path(path).is_relative_to(prefix):
                    self.assertTrue(Path(path + ".licence").is_file(), name)
                else:
                    outside.add(name.partition(".so")[0])
        self.assertEqual(outside, {"libc", "libm", "libstdc++", "libgcc_s", "libssl", "libcrypto"})
        self.assert_finds_the_broken_lock(prefix / "bin/lockstep", self.folder / "out")
