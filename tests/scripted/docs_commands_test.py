"""Runs the commands of README.md, docs/ and examples/, each page in a folder of its own, and checks their statuses.

docs_plan.py says how runs are shortened, and which commands are not run. With LOCKSTEP_LIBRARIES=1, as
scripts/test-libraries sets it, this runs the commands that need real libraries in place of the others.
"""
import gzip
import os
import re
import shlex
import shutil
import socket
import subprocess
import unittest
from collections.abc import Callable

import docs_plan as plan
from manual import FENCE, PAGES, Command, Page, commands_of_script, name_of_file, quotes
from support import BUILD, SOURCE, ProgramTest, eventually

WITH_LIBRARIES = os.environ.get("LOCKSTEP_LIBRARIES") == "1"
SCRIPT, LIBRARY, SERVICE, COMPARISON, GATE = (PAGES[f"docs/start-{name}.md"]
                                              for name in ["script", "library", "service", "comparison", "ci"])
FLASH_SALE = PAGES["examples/flash-sale/README.md"]
TUTORIALS = [SCRIPT, LIBRARY, SERVICE, COMPARISON, GATE, FLASH_SALE]
EXAMPLE_HOST = re.compile(r"cache\.example(:\d+)?")

REGISTER_HISTORY = """
{:process 0, :type :invoke, :f :write, :value 3}
{:process 1, :type :invoke, :f :read, :value nil}
{:process 0, :type :ok, :f :write, :value 3}
{:process 1, :type :ok, :f :read, :value 3}
"""
KV_HISTORY = """
{"process": 0, "type": "invoke", "f": "put", "key": "k", "value": "a"}
{"process": 1, "type": "invoke", "f": "get", "key": "k", "value": null}
{"process": 0, "type": "ok", "f": "put", "key": "k", "value": "a"}
{"process": 1, "type": "ok", "f": "get", "key": "k", "value": "a"}
"""


def is_exempt(command: Command) -> bool:
    return any(re.match(pattern, command.text) for pattern in plan.NOT_RUN)


def is_due(command: Command) -> bool:
    if is_exempt(command):
        return False
    return command.text.startswith("export ") or bool(plan.NEEDS_LIBRARIES.search(command.text)) == WITH_LIBRARIES


def shortened(text: str) -> str:
    text = " ".join(plan.NARROWED.get(word, word) for word in text.split(" "))
    # A subcommand by itself is only named, so it is enough that it exists.
    if re.fullmatch(r"lockstep (?!list)[a-z]+", text):
        return text + " --help"
    flags = next((flags for pattern, flags in plan.SHORTENED.items() if re.search(pattern, text)), "")
    for flag in set(flags.split()[::2]) - {"--set"}:
        text = re.sub(rf" {flag} \S+", "", text)
    return f"{text} {flags}".strip()


class Reader(ProgramTest):
    """Follows a page, with the files that the manual has shown or speaks of."""

    def setUp(self) -> None:
        super().setUp()
        paths = [SOURCE / "adapters/python/.venv/bin"] * WITH_LIBRARIES + [BUILD / "bin", os.environ["PATH"]]
        self.environment = os.environ | {"PATH": ":".join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": "1"}
        self.exports: list[str] = []
        self.address = ""
        self.transcript = ""

    def furnish(self, page: Page) -> None:
        for source in [SCRIPT, PAGES["docs/adapters.md"], page]:
            for name, text in source.files().items():
                self.write(name, text)
        self.write("history.edn", REGISTER_HISTORY)
        self.write("history.json.gz", gzip.compress(KV_HISTORY.encode()))
        self.write("other-redis-server", '#!/bin/sh\nexec redis-server "$@"\n').chmod(0o755)
        for folder in "adapters", "examples":
            (self.folder / folder).symlink_to(SOURCE / folder)

    def own_server(self) -> str:
        """Takes the example host's place: over TLS, and with the user that the manual makes."""
        if self.address:
            return self.address
        self.assert_status(self.execute(*"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes
            -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -out tls.pem -keyout tls.key""".split()), 0)
        self.environment["SSL_CERT_FILE"] = str(self.folder / "tls.pem")
        # Another process may take the port first. The Unix socket answers only if this server has it.
        port = next(port for port in (free_port() for _ in range(5)) if self.starts_server(port))
        rules = PAGES["docs/your-server.md"].blocks("redis")[0].split()
        self.assertEqual(self.ask_server(*rules), "OK")
        self.address = f"127.0.0.1:{port}"
        return self.address

    def starts_server(self, port: int) -> bool:
        server = subprocess.Popen(shlex.split(f"""redis-server --port 0 --bind 127.0.0.1 --tls-port {port} --save ''
            --unixsocket own.sock --tls-cert-file tls.pem --tls-key-file tls.key --tls-ca-cert-file tls.pem
            --tls-auth-clients no"""), cwd=self.folder, stdout=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        return eventually(lambda: server.poll() is not None or self.ask_server("PING") == "PONG") \
            and server.poll() is None

    def ask_server(self, *words: str) -> str:
        return self.execute("redis-cli", "-s", "own.sock", *words).stdout.strip()

    def type_in(self, command: Command) -> subprocess.CompletedProcess:
        text = command.text
        self.assertRegex(text, plan.RUNNABLE, "docs_plan.py does not know this command")
        for blank, filled in plan.STAND_INS.items():
            text = text.replace(blank, filled)
        text = EXAMPLE_HOST.sub(lambda _: self.own_server(), text)
        for url in re.findall(r"--redis[ =](\S+)", text) + re.findall(r"\w+://\S+", text):
            self.assertEqual(re.sub(r"^rediss://(\w*@)?|/\d+$", "", url), self.address,
                             "the manual's example server is rediss://cache.example, and no other may be reached")
        ran = self.execute("bash", "-euo", "pipefail", "-c", "\n".join([*self.exports, shortened(text)]),
                           env=self.environment)
        self.assert_status(ran, command.status)
        if text.startswith(("export ", "source ")):
            self.exports.append(text)
        if text.startswith("cd "):
            self.folder /= text.removeprefix("cd ")
        return ran

    def failed_checks(self) -> set[str]:
        return {name for name, check in self.report()["runs"][0]["checks"].items() if check["fails"]}

    def follow(self, page: Page) -> None:
        self.furnish(page)
        for text in [] if WITH_LIBRARIES else plan.BEFOREHAND.get(page.name, []):
            self.type_in(Command(text))
        for command in filter(is_due, page.commands()):
            with self.subTest(command.text):
                self.type_in(command)

    def work_through(self, page: Page) -> list[set[str]]:
        """Goes from top to bottom, and checks each quote against what the commands above it printed.

        Returns the checks that failed each `lockstep run`.
        """
        failed, typed, since = [], [], 0
        for language, body in FENCE.findall(page.text):
            if name := name_of_file(body):
                self.write(name, body)
            elif language == "text":
                self.assert_quotes(body, self.transcript[since:])
            elif language == "sh":
                since = len(self.transcript)
                for command in commands_of_script(body):
                    self.transcript += self.type_in(command).stdout
                    typed.append(command)
                    if command.text.startswith("lockstep run "):
                        failed.append(self.failed_checks())
        for command in page.commands()[len(typed):]:
            self.type_in(command)
        return failed

    def assert_quotes(self, block: str, output: str) -> None:
        self.assertTrue(quotes(block, output), f"the manual quotes\n{block}but lockstep printed\n{output}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def following(page: Page) -> Callable[[Reader], None]:
    return lambda reader: reader.follow(page)


class Commands(Reader):
    """Has a test for each page that has commands, but the tutorials that need no library."""

    @unittest.skipUnless(WITH_LIBRARIES, "it installs Flask")
    def test_the_service_tutorial_finds_each_bug_fixes_it_and_passes(self) -> None:
        example = SOURCE / "examples/checkout"
        self.assertIn((example / "checkout.toml").read_text(), SERVICE.blocks("toml"))
        pinned = (SOURCE / "adapters/python/requirements.txt").read_text().split()
        self.assertLessEqual(set((example / "requirements.txt").read_text().split()), set(pinned))
        (self.folder / "examples").symlink_to(SOURCE / "examples")
        self.assertEqual(self.work_through(SERVICE), [{"no-overdraft"}, {"verify"}, set()])

    @unittest.skipUnless(WITH_LIBRARIES, "it installs limits")
    def test_the_library_tutorial_finds_the_readmes_bug_and_passes_with_the_next_release(self) -> None:
        self.assertEqual(self.work_through(LIBRARY), [{"rate-bound"}, set()])
        self.assert_quotes(PAGES["README.md"].blocks("text")[0], self.transcript)


for each in PAGES.values():
    if each not in TUTORIALS and any(map(is_due, each.commands())):
        setattr(Commands, "test_" + re.sub(r"\W", "_", each.name.removesuffix(".md")), following(each))


@unittest.skipIf(WITH_LIBRARIES, "the suite runs these")
class Claims(Reader):
    def test_the_script_tutorial_finds_the_bug_fixes_it_and_passes(self) -> None:
        self.assertEqual(self.work_through(SCRIPT), [{"lease-exclusion", "mutual-exclusion"}, set()])

    def test_the_comparison_tutorial_makes_its_recipe_safe_and_the_fastest(self) -> None:
        self.work_through(COMPARISON)

    def test_the_gate_tutorial_passes_fails_and_passes(self) -> None:
        self.assertEqual(self.work_through(GATE), [set(), {"no-overdraft"}, set()])

    def test_the_flash_sale_tutorial_finds_the_bug_fixes_it_and_passes(self) -> None:
        shutil.copytree(FLASH_SALE.path.parent, self.folder, dirs_exist_ok=True)
        self.assertIn((self.folder / "recipe.lua").read_text(), FLASH_SALE.blocks("lua"))
        broken = {"no-overdraft", "conservation", "per-user-limit"}
        self.assertEqual(self.work_through(FLASH_SALE), [broken, set(), set()])

    def test_a_quote_may_leave_out_only_what_it_marks(self) -> None:
        for block, is_true in [("a b c\nd\n", True), ("a ... c\n...\ne\n", True), ("a ...\n", True),
                               ("a c\n", False), ("a b\n", False), ("a b c\ne\n", False), ("e\n...\nd\n", False)]:
            with self.subTest(block):
                self.assertEqual(quotes(block, "a b c\nd\ne\n"), is_true)

    def test_a_wrong_command_fails(self) -> None:
        for text, complaint in [("make install", "does not know"), ("lockstep run demo --tirals 5", "unknown flag"),
                                ("lockstep run lock --redis redis://127.0.0.1:0", "no other may be reached"),
                                ("lockstep run lock --recipe lock/plain-set", "1 != 0")]:
            with self.subTest(text), self.assertRaisesRegex(AssertionError, complaint):
                self.type_in(Command(text))

    def test_the_commands_that_are_not_run_exist(self) -> None:
        exempt = [command for page in PAGES.values() for command in page.commands() if is_exempt(command)]
        for pattern in plan.NOT_RUN:
            self.assertTrue(any(re.match(pattern, command.text) for command in exempt), f"unused: {pattern}")
        for command in exempt:
            program, *words = command.text.split()
            with self.subTest(command.text):
                if "/" in program:
                    self.assertTrue(os.access(SOURCE / program, os.X_OK))
                if words and words[0].islower() and program == "scripts/fuzz":
                    self.assertTrue((SOURCE / f"tests/fuzz/{words[0]}.cpp").exists())
                if words and words[0].islower() and program == "scripts/bench":
                    self.assert_benchmark_takes(words[0], [word for word in words if word.startswith("--")])

    def assert_benchmark_takes(self, name: str, flags: list[str]) -> None:
        self.assertIn(name, re.findall(r"benchmarks=\((.*)\)", (SOURCE / "scripts/bench").read_text())[0].split())
        sources = "".join(file.read_text() for file in (SOURCE / "bench").rglob("*") if file.suffix in {".cpp", ".py"})
        for flag in flags:
            self.assertTrue(re.search(rf'"(--)?{flag[2:]}"', sources), flag)
