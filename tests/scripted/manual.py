"""Reads the manual: its pages, and their code blocks, commands, links and anchors."""
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from support import SOURCE

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
SPAN = re.compile(r"`([^`]+)`")
# A span that starts like this is a command, and not the name of something.
INLINE_COMMAND = re.compile(r"(lockstep|cmake|ctest|docker|sudo|apt-get|systemctl|man|ulimit) "
                            r"|scripts/[\w-]+( |$)|\.ci/run")


@dataclass(frozen=True)
class Command:
    text: str
    status: int = 0


def is_whole(command: str) -> bool:
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return False
    return True


def name_of_file(block: str) -> str | None:
    """A code block is a file if its first line is a comment that starts with the file's name."""
    named = re.match(r"(?:--|#|//) ([\w/-]+\.\w+)[:\n]", block)
    return named[1] if named else None


def quotes(block: str, output: str) -> bool:
    """`...` stands for the rest of a line or a part of it, or by itself for any number of lines."""
    lines = ["(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, re.split(r" ?\.\.\. ?", line))) + "\n"
             for line in block.splitlines()]
    return bool(re.search("^" + "".join(lines), output, re.M))


def commands_of_script(script: str) -> list[Command]:
    """One that is meant to fail says so in its comment: `# exits with 1`."""
    commands, pending = [], ""
    for line in script.replace("\\\n", " ").splitlines():
        pending += line + "\n"
        if is_whole(pending):
            text, _, comment = f" {pending}".partition(" # ")
            status = re.search(r"exits with (\d+)", comment)
            if text.strip():
                commands.append(Command(text.strip(), int(status[1]) if status else 0))
            pending = ""
    if pending:
        raise ValueError(f"a quote is never closed in: {pending}")
    return commands


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path.relative_to(SOURCE))
        self.text = path.read_text()
        self.prose = FENCE.sub("", self.text)

    def blocks(self, language: str) -> list[str]:
        return [body for kind, body in FENCE.findall(self.text) if kind == language]

    def files(self) -> dict[str, str]:
        """The last version of each file that it shows."""
        return {name: body for _, body in FENCE.findall(self.text) if (name := name_of_file(body))}

    def commands(self) -> list[Command]:
        """Those of its `sh` blocks, in order; then those after a prompt in its output, and those in its sentences."""
        typed = [command for block in self.blocks("sh") for command in commands_of_script(block)]
        prompted = [line[2:] for block in self.blocks("text") for line in block.splitlines() if line.startswith("$ ")]
        spans = [" ".join(span.split()) for span in SPAN.findall(self.prose)]
        mentioned = dict.fromkeys(prompted + [span for span in spans if INLINE_COMMAND.match(span)])
        return typed + [Command(text) for text in mentioned if all(text != command.text for command in typed)]

    def links(self) -> list[str]:
        return re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("", self.prose))

    def anchors(self) -> set[str]:
        """As GitHub makes them of headings."""
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)$", self.prose, re.M)}


PAGES = {page.name: page for pattern in ["README.md", "CHANGELOG.md", "docs/**/*.md", "examples/**/README.md"]
         for page in map(Page, sorted(SOURCE.glob(pattern)))}
