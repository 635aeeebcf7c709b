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
from manual import PAGES, Command, Page
from support import BUILD, SOURCE, ProgramTest, eventually

WITH_LIBRARIES = os.environ.get("LOCKSTEP_LIBRARIES") == "1"
TUTORIAL = PAGES["examples/flash-sale/README.md"]
SERVICE_TUTORIAL = PAGES["examples/checkout/README.md"]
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

    def furnish(self, page: Page) -> None:
        if page.name.startswith("examples/"):
            shutil.copytree(page.path.parent, self.folder, dirs_exist_ok=True)
            return
        for source in [PAGES["README.md"], PAGES["docs/adapters.md"], page]:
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
        if text.startswith("export "):
            self.exports.append(text)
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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def following(page: Page) -> Callable[[Reader], None]:
    return lambda reader: reader.follow(page)


class Commands(Reader):
    """Has a test for each page that has commands, but the flash sale's tutorial."""

    @unittest.skipUnless(WITH_LIBRARIES, "it needs Flask")
    def test_the_service_tutorial_finds_each_bug_mends_it_and_passes(self) -> None:
        self.furnish(SERVICE_TUTORIAL)
        self.assertIn((self.folder / "checkout.toml").read_text(), SERVICE_TUTORIAL.blocks("toml"))
        pinned = (SOURCE / "adapters/python/requirements.txt").read_text().split()
        self.assertLessEqual(set((self.folder / "requirements.txt").read_text().split()), set(pinned))
        broken = []
        for command in SERVICE_TUTORIAL.commands():
            self.type_in(command)
            if command.text.startswith("lockstep run "):
                broken.append(self.failed_checks())
        self.assertEqual(broken, [{"no-overdraft"}, {"verify"}, set()])


for each in PAGES.values():
    if each not in (TUTORIAL, SERVICE_TUTORIAL) and any(map(is_due, each.commands())):
        setattr(Commands, "test_" + re.sub(r"\W", "_", each.name.removesuffix(".md")), following(each))


@unittest.skipIf(WITH_LIBRARIES, "the suite runs these")
class Claims(Reader):
    def test_the_readmes_witness_is_the_demos(self) -> None:
        self.assertIn(PAGES["README.md"].blocks("text")[0], self.type_in(Command("lockstep run demo")).stdout)

    def test_the_readmes_lock_fails_without_the_line_that_it_names(self) -> None:
        self.furnish(PAGES["README.md"])
        self.type_in(Command("sed -i /GET/d unlock.lua"))
        self.type_in(Command("lockstep run lock --recipe ./mine.lua", status=1))

    def test_the_tutorial_finds_the_bug_mends_the_script_and_passes(self) -> None:
        self.furnish(TUTORIAL)
        self.assertIn((self.folder / "recipe.lua").read_text(), TUTORIAL.blocks("lua"))
        broken = []
        for command in TUTORIAL.commands():
            self.type_in(command)
            if command.text.startswith("lockstep run "):
                broken.append(self.failed_checks())
        self.assertEqual(broken, [{"no-overdraft", "conservation", "per-user-limit"}, set(), set()])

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
