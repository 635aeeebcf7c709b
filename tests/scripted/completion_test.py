"""Presses Tab in a real bash and a real zsh, which find the completion where it was installed."""
import os
import pty
import re
import select
import subprocess

from installed import InstalledTest
from support import SOURCE, eventually

# What is typed before Tab, and the words that the shell then has.
CASES = {
    "comp": ["compare"],
    "--v": ["--version"],
    "help repl": ["help", "replay"],
    "run --exh": ["run", "--exhaustive"],
    "compare --exh": ["compare", "--exh"],
    "run --sweep waiting-l": ["run", "--sweep", "waiting-lock"],
    "run catalogue/sound/que": ["run", "catalogue/sound/queue"],
    "run my": ["run", "my scenario.toml"],
    "run my\\ s": ["run", "my scenario.toml"],
    "run --recipe lock/fen": ["run", "--recipe", "lock/fenced"],
    "run --recipe ./own.l": ["run", "--recipe", "./own.lua"],
    "run --recipe=own.l": ["run", "--recipe=own.lua"],
    "run --mode l": ["run", "--mode", "live"],
    "run --mode=l": ["run", "--mode=live"],
    "run --faults gc": ["run", "--faults", "gc-pause"],
    "run --faults delay,clas": ["run", "--faults", "delay,classic"],
    "run --faults=delay,gc": ["run", "--faults=delay,gc-pause"],
    "run --set lock.ttl=2s --mode s": ["run", "--set", "lock.ttl=2s", "--mode", "sim"],
    "run --seed own": ["run", "--seed", "own"],
    "run --server redis-serv": ["run", "--server", "redis-server"],
    "check --require progress,lease": ["check", "--require", "progress,lease-exclusion"],
    "check --model cas": ["check", "--model", "cas-register"],
    "report ow": ["report", "own-out"],
    "list prof": ["list", "profiles"],
    "init joi": ["init", "joint-lock"],
    "init --ci gitl": ["init", "--ci", "gitlab"],
    "unknown ow": ["unknown", "ow"],
}


def start_up_line(shell):
    line = re.search(rf"^\| {shell} \| `(.*?)` \|", (SOURCE / "docs/install.md").read_text(), re.M)[1]
    return line.replace("PREFIX/share", '"$XDG_DATA_DIRS"')


class Completion(InstalledTest):
    def type_into(self, command, set_up):
        prefix = self.install("a prefix")
        self.write("my scenario.toml", "")
        self.write("own.lua", "")
        (self.folder / "own-out").mkdir()
        keyboard, terminal = pty.openpty()
        environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(self.folder), "TERM": "dumb",
                       "XDG_DATA_DIRS": f"{prefix}/share", "INPUTRC": os.devnull}
        shell = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, cwd=self.folder,
                                 env=environment, start_new_session=True)
        for clean_up in (lambda: os.close(keyboard), lambda: os.close(terminal), shell.wait, shell.kill):
            self.addCleanup(clean_up)

        def enter(keys):
            screen = bytearray()

            def prompts():
                while select.select([keyboard], [], [], 0)[0]:
                    screen.extend(os.read(keyboard, 4096))
                return re.search(b"finished.*ready>", screen, re.S)

            os.write(keyboard, f"{keys}; echo fini''shed\n".encode())
            self.assertTrue(eventually(prompts), screen)
            return screen.decode()

        enter(f"PS1='ready>'; {set_up}")
        for typed, expected in CASES.items():
            with self.subTest(typed):
                # Ctrl-A and Ctrl-E turn the completed line into one that prints its words.
                screen = enter(f"lockstep {typed}\t\x01printf '<%s>' \x05")
                printed = re.search(r"<lockstep>(.*)finished", screen)
                self.assertEqual([word.rstrip("/") for word in re.findall("<(.*?)>", printed[1])], expected, screen)

    def test_bash(self):
        self.type_into(["bash", "--norc", "-i"], "source /usr/share/bash-completion/bash_completion")

    def test_bash_with_the_manuals_line(self):
        self.type_into(["bash", "--norc", "-i"], start_up_line("bash"))

    def test_zsh_with_the_manuals_line(self):
        self.type_into(["zsh", "-f", "-i"], f"{start_up_line('zsh')}; bindkey -e; autoload compinit; compinit -uD")

    def test_every_flag_of_every_subcommand_is_offered(self):
        def offered(*words):
            return [line.split("\t")[0] for line in self.lockstep("--complete", *words).stdout.splitlines()[2:]]

        self.assertIn("run", offered(""))
        for subcommand in offered(""):
            flags = re.findall(r"^  (?:-h \[ )?(--[a-z-]+)", self.lockstep("help", subcommand).stdout, re.M)
            self.assertEqual(offered(subcommand, "-"), flags)
