"""The help and the man page."""
import re
import shlex
import shutil

from support import BUILD, SOURCE, ProgramTest

# The examples' own sizes would take minutes.
SHORTER = {"run": {"--trials": "60", "--duration": "300ms"},
           "compare": {"--trials": "100", "--duration": "100ms", "--repeats": "1", "--faults": "none", "--jobs": "1"}}

# The examples that show a violation.
FAILING = ("replay lockstep-out/", "check lockstep-out/")


def shortened(words):
    for flag, value in SHORTER.get(words[0], {}).items():
        if flag in words:
            words[words.index(flag) + 1] = value
        elif words[0] == "compare" or (flag == "--duration") == ("live" in words):
            words += [flag, value]
    return words + ["--set", "min_iterations=200", "--set", "min_injections=0"] * ("--duration" in words)


class Help(ProgramTest):
    def subcommands(self):
        subcommands = re.findall(r"^  ([a-z]+)  ", self.lockstep("--help").stdout, re.M)
        self.assertLessEqual({"run", "help"}, set(subcommands))
        return subcommands

    def examples(self, subcommand):
        return re.findall(r"^  lockstep (.*)", self.lockstep("help", subcommand).stdout, re.M)

    def test_help_with_a_subcommand_is_its_help(self):
        for subcommand in self.subcommands():
            shown = self.lockstep("help", subcommand)
            self.assert_status(shown, 0)
            self.assertTrue(shown.stdout.startswith(f"Usage: lockstep {subcommand} "), shown.stdout)
            self.assertEqual(shown.stdout, self.lockstep(subcommand, "--help").stdout)
            self.assertIn(subcommand, [example.split()[0] for example in self.examples(subcommand)])

    def test_the_version_is_the_projects(self):
        version = re.search(r"project\(lockstep VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[1]
        self.assertEqual(self.lockstep("--version").stdout, f"lockstep {version}\n")

    def test_mistakes_get_advice(self):
        for line, advice in (("help rnu", 'did you mean "run"'), ("help run list", "name one subcommand"),
                             ("help run --man", "takes no subcommand"),
                             ("--seed 1 run demo", "the subcommand comes first"),
                             ("mine.toml", "lockstep run mine.toml"), ("mine.lua", "--recipe mine.lua"),
                             ("run lock --live", '"--mode live"'), ("run lock --trails=1", '"--trials"'),
                             ("run lock --chatty", "`lockstep help run`")):
            ran = self.lockstep(*line.split())
            self.assert_status(ran, 0 if line.startswith("help") else 2)
            self.assertIn(advice, ran.stderr)

    def test_every_example_works(self):
        given = self.folder / "given"
        self.write("given/my-lock.lua", (SOURCE / "templates/recipes/lock.lua").read_text())
        self.write("given/store/latest/history.edn",
                   "{:process 0 :type :invoke :f :write :value 1}\n{:process 0 :type :ok :f :write :value 1}\n"
                   "{:process 1 :type :invoke :f :read :value nil}\n{:process 1 :type :ok :f :read :value 1}\n")
        self.assert_status(self.lockstep("run", "demo", "--trials", "60", cwd=given), 0)
        shutil.copy(next(given.glob("lockstep-out/replays/*get-then-del.lease-exclusion.json")), given / "failure.json")
        for subcommand in self.subcommands():
            folder = shutil.copytree(given, self.folder / subcommand)
            for example in self.examples(subcommand):
                with self.subTest(example):
                    ran = self.lockstep(*shortened(shlex.split(example)), cwd=folder)
                    self.assert_status(ran, 1 if example.startswith(FAILING) else 0)

    def test_the_man_page_says_all_that_the_help_does(self):
        source = BUILD / "share/lockstep/lockstep.1"
        shown = self.execute("groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=300n", source)
        self.assertEqual((shown.returncode, shown.stderr), (0, ""))
        page = " ".join(shown.stdout.split())
        for subcommand in self.subcommands():
            for line in self.lockstep("help", subcommand).stdout.replace("`", "").removeprefix("Usage: ").splitlines():
                if line not in ("Examples:", "Flags:") and "[ --help ]" not in line:
                    self.assertIn(" ".join(line.split()), page)
