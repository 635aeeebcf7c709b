"""Runs that lack something: room on the disk, a reader, a port, or the output folder to themselves."""
import os
import resource
import shlex
import shutil
import sys

from endings import EARLIER, LIVE, LONG, SHORT, EndingTest

AGAIN = (*SHORT, "--seed", "2")


class FullDisk(EndingTest):
    def mount_namespace(self):
        """A launcher in which mounts are private. Root needs no user namespace, which a chroot would refuse."""
        for namespace in (("unshare", "--mount"), ("unshare", "--map-root-user", "--mount")):
            if self.execute(*namespace, "mount", "-t", "tmpfs", "none", "tmp").returncode == 0:
                return namespace
        self.skipTest("no mount namespace is allowed here")

    def on_small_disk(self, place, spare_kib):
        """A launcher under which `place` has that little room left. What it holds in the end is copied back."""
        return (*self.mount_namespace(), "sh", "-ec", f"""
            mv {place} kept; mkdir {place}; mount -t tmpfs none {place}; cp -a kept/. {place}; rm -r kept
            head -c 1 /dev/zero > {place}/filler
            mount -o remount,size=$(($(df -k --output=used {place} | tail -1) + {spare_kib}))k {place}
            "$@" || status=$?
            rm {place}/filler; cp -a {place} kept; umount -l {place}; rmdir {place}; mv kept {place}
            exit $status""", "sh")

    def test_at_each_file(self):
        self.mount_namespace()  # A skip inside a subtest would skip only that.
        # Room for nothing; for the history and the replay files; for all but the page.
        size_kib = sum(len(text) + 4096 for name, text in self.earlier.items() if "/" in name) // 1024
        for spare_kib, arguments in ((0, AGAIN), (0, LIVE), (size_kib, AGAIN), (size_kib + 64, AGAIN)):
            with self.subTest(spare_kib=spare_kib, arguments=arguments):
                shutil.rmtree(self.out / "lockstep-unfinished", ignore_errors=True)
                process = self.start(*arguments, launcher=self.on_small_disk("lockstep-out", spare_kib))
                self.assert_ends(process, 4, "cannot write lockstep-out/", "No space left on device", EARLIER)
                self.assert_earlier_report_is_whole()
        self.assertIn("lockstep replay lockstep-out/lockstep-unfinished/replays/", self.said())
        self.assert_ends(self.start(*AGAIN), 1)
        self.assert_no_litter()

    def test_behind_a_link(self):
        (self.out / "histories").rename(self.folder / "elsewhere")
        (self.out / "histories").symlink_to("../elsewhere")
        history = self.folder / "elsewhere/test.mine.jsonl"
        self.earlier, earlier_history = self.files(), history.read_bytes()
        process = self.start(*AGAIN, launcher=self.on_small_disk("elsewhere", 0))
        self.assert_ends(process, 4, "No space left on device", EARLIER)
        self.assert_earlier_report_is_whole()
        self.assertEqual((os.listdir(history.parent), history.read_bytes()), ([history.name], earlier_history))
        self.assert_ends(self.start(*AGAIN, launcher=self.on_small_disk("elsewhere", 1024)), 1)
        self.assertEqual(os.listdir(history.parent), [history.name])
        self.assertNotEqual(history.read_bytes(), earlier_history)

    def test_for_the_servers(self):
        process = self.start(*LIVE, "--set", "topology=cluster", launcher=self.on_small_disk("tmp", 0))
        self.assert_ends(process, 4, "TMPDIR", EARLIER)
        self.assert_earlier_report_is_whole()

    def test_a_limit_on_the_size_of_files_in_each_subcommand(self):
        self.assert_status(self.lockstep(*AGAIN, "--shard", "1/1", "--out", "shard"), 1)
        limit = len(self.earlier["report.html"]) // 2
        for arguments in (AGAIN, ("check", "shard/histories/test.mine.jsonl"), ("merge", "shard"),
                          ("report", "lockstep-out")):
            with self.subTest(arguments[0]):
                process = self.start(
                    *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
                self.assert_ends(process, 4, "report.html: File too large", "lease-exclusion VIOLATED")
                self.assert_earlier_report_is_whole()


class NoReader(EndingTest):
    def assert_reported(self, process, *messages):
        self.assert_ends(process, 1, *messages)
        self.assertEqual(self.report()["runs"][0]["seed"], 2)
        self.assert_no_litter()

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assert_reported(self.start(*AGAIN, stdout=writer, stderr=writer))
        self.assert_ends(self.start("list", stdout=writer), 0)
        self.assertEqual(self.said(), "")

    def test_closed_streams(self):
        self.assert_reported(self.start(*AGAIN, "--set", "options.tell=true",
                                        launcher=("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh")))
        self.assert_status(self.lockstep("check", self.out / "histories/test.mine.jsonl"), 1)

    def test_a_full_disk_behind_the_output(self):
        with open("/dev/full", "w") as full:
            self.assert_reported(self.start(*AGAIN, stdout=full), "cannot write the standard output")
            self.assert_ends(self.start("list", stdout=full), 4, "cannot write the standard output")


class TakenPort(EndingTest):
    # Listens on the server's port and becomes the server, whose own attempt then fails.
    SQUATTER = """import os, socket, sys
port = int(sys.argv[len(sys.argv) - sys.argv[::-1].index("--port")])
listener = socket.create_server(("127.0.0.1", port))
listener.set_inheritable(True)
os.execvp("redis-server", ["redis-server", *sys.argv[1:]])"""

    def start_squatted(self, condition):
        self.write("squatter.py", self.SQUATTER)
        squat = f'exec {shlex.quote(sys.executable)} squatter.py "$@"'
        server = self.server(f'case "$*" in *--bind*) {condition} && {squat};; esac')
        return self.start(*SHORT[:4], "--mode", "live", "--duration", "1ms", "--set", "min_iterations=50",
                          "--set", "topology=replica", "--set", "lock.ttl=5s", "--set", "lock.hold=20ms",
                          "--set", "think=1ms", *server)

    def test_another_is_tried(self):
        self.assert_ends(self.start_squatted("mkdir once"), 1)
        self.assertTrue((self.folder / "once").exists())
        self.assertEqual(self.report()["runs"][0]["mode"], "live")

    def test_but_not_for_ever(self):
        self.assert_ends(self.start_squatted("true"), 4, "Another program took the port", EARLIER)
        self.assert_earlier_report_is_whole()


class OneFolder(EndingTest):
    def test_every_subcommand_is_refused_while_a_run_has_it(self):
        self.assert_status(self.lockstep(*AGAIN, "--shard", "1/1", "--out", "shard"), 1)
        (self.folder / "link").symlink_to("lockstep-out")
        process = self.start_working(*LONG)
        for arguments in (SHORT, (*SHORT, "--out", "link"), ("compare", "compare/stock"), ("merge", "shard"),
                          ("check", "shard/histories/test.mine.jsonl"), ("report", "lockstep-out")):
            with self.subTest(arguments):
                refused = self.lockstep(*arguments)
                self.assert_status(refused, 4)
                self.assertIn("another lockstep is writing into", refused.stderr)
        self.assert_earlier_report_is_whole()
        process.terminate()
        self.assert_ends(process, 143)
        self.assertEqual(self.report()["runs"][0]["seed"], 2)
        self.assert_status(self.lockstep("check", self.out / "histories/test.mine.jsonl", "--out", "checked"), 1)

    def test_bad_input_names_the_earlier_report(self):
        for arguments in (("run", "missing.toml"), (*SHORT, "--trails", "5"), ("check", "x", "--out=lockstep-out"),
                          ("compare", "missing.toml"), ("merge", "missing")):
            self.assert_ends(self.start(*arguments), 2, EARLIER)
        for arguments in (("run", "missing.toml", "--out", "new"), ("replay", "missing.json"), ("rnu",)):
            self.assertNotIn("earlier", self.lockstep(*arguments).stderr)
        self.assert_earlier_report_is_whole()

    def test_a_place_that_cannot_be_written_is_found_before_anything_moves(self):
        (self.out / "summary.md").unlink()
        (self.out / "summary.md").mkdir()
        self.earlier = self.files()
        self.assert_ends(self.start(*AGAIN), 4, "summary.md: Is a directory", EARLIER)
        self.assert_earlier_report_is_whole()

    def test_only_our_own_leftovers_are_removed(self):
        self.write("lockstep-out/replays/test.mine.lease-exclusion.json.123.lockstep-part", "{")
        own = self.write("lockstep-out/replays/dump.001.part", "mine")
        self.assert_ends(self.start(*AGAIN), 1)
        self.assertEqual(list(self.out.rglob("*part")), [own])
