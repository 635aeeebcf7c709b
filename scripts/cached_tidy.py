"""cached_tidy.py SALT COMMAND... FILE: runs clang-tidy, unless it has passed on the very same inputs before.

SALT stands for the tool and the system's headers. Run it from the repository's root.
"""

import hashlib
import json
import os
import pathlib
import re
import subprocess
import sys

INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)
INCLUDE_ROOTS = [pathlib.Path(folder) for folder in ("src", "tests", "build/src/generated")]
CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache") / "lockstep/clang-tidy"


def gather(file: pathlib.Path, texts: dict[str, bytes]) -> None:
    """Adds the file and every file of the project that it may include."""
    if str(file) in texts or not file.is_file():
        return
    texts[str(file)] = file.read_bytes()
    for name in INCLUDE.findall(texts[str(file)]):
        for folder in (file.parent, *INCLUDE_ROOTS):
            gather(pathlib.Path(os.path.normpath(folder / name.decode())), texts)


def fingerprint(words: list[str], file: pathlib.Path) -> str:
    texts: dict[str, bytes] = {}
    gather(file, texts)
    for folder in file.parents:
        gather(folder / ".clang-tidy", texts)
    entries = json.loads(pathlib.Path("build/compile_commands.json").read_text())
    commands = [entry["command"] for entry in entries if entry["file"] == str(file.absolute())]
    flags = [command.replace(os.getcwd(), ".") for command in commands]
    return hashlib.sha256(repr((words, flags, sorted(texts.items()))).encode()).hexdigest()


def main() -> int:
    passed = CACHE / fingerprint(sys.argv[1:], pathlib.Path(sys.argv[-1]))
    if passed.exists():
        return 0
    status = subprocess.run(sys.argv[2:], check=False).returncode
    if status == 0 and os.access(next(folder for folder in passed.parents if folder.exists()), os.W_OK):
        CACHE.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return status


if __name__ == "__main__":
    sys.exit(main())
