"""lint_cpp.py tidy|alone CORES SALT FILE...: the slow checks of scripts/lint. Run it from the repository's root.

`tidy` runs clang-tidy on the files, and `alone` compiles each by itself. What has passed on the very same inputs is not
run again. SALT stands for the tools and the system's headers.
"""

import bisect
import collections
import concurrent.futures
import dataclasses
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

BUILD = Path("build/lint")
INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)
INCLUDE_ROOTS = [Path("src"), Path("tests"), BUILD / "src/generated"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lockstep/lint"

# Without carets the compiler does not count aloud the warnings that it hides in system headers.
TIDY = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", "--extra-arg=-fno-caret-diagnostics"]
# The analyzer follows calls only a little way; at its full depth it costs more than everything else in CI.
ANALYZER = [
    "--checks=" + ",".join(f"clang-analyzer-{family}.*" for family in ("core", "cplusplus", "deadcode", "unix")),
    *(f"--extra-arg={word}" for word in "-Xclang -analyzer-config -Xclang mode=shallow,max-nodes=10000".split()),
]


@dataclasses.dataclass
class Target:
    name: str
    compiler: str
    flags: list[str]


@dataclasses.dataclass
class Job:
    """A command that reads the files. If there is a unit, it reads them there, one after another."""

    command: list[str]
    files: list[Path]
    unit: Path | None = None


def targets_by_file() -> dict[Path, Target]:
    targets = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        compiler, *flags, _, output, _, _ = shlex.split(entry["command"])
        name = next(part for part in Path(output).parts if part.endswith(".dir")).removesuffix(".dir")
        targets[Path(os.path.relpath(entry["file"]))] = Target(name, compiler, flags)
    return targets


def tidy_jobs(files: list[Path]) -> list[Job]:
    """One for each target. Its files are copied into the unit: the analyzer would pass over files that it included."""
    targets = targets_by_file()
    by_name = collections.defaultdict(list)
    for file in files:
        if file not in targets:
            sys.exit(f"error: no CMake target compiles {file}, so it cannot be linted")
        by_name[targets[file].name].append(file)
    jobs = []
    for name, (first, *others) in by_name.items():
        unit = BUILD / f"{name}{first.suffix}"
        analyzer = ANALYZER if first.is_relative_to("src") else []
        command = [*TIDY, *analyzer, str(unit), "--", *targets[first].flags, f"-iquote{first.parent}"]
        jobs.append(Job(command, [first, *others], unit))
    return jobs


def alone_jobs(files: list[Path]) -> list[Job]:
    """With every target's include path, since the build refuses what a module must not include."""
    targets = [target for file, target in targets_by_file().items() if file.suffix == ".cpp"]
    options = set()
    for target in targets:
        for flag, following in itertools.zip_longest(target.flags, target.flags[1:]):
            if flag.startswith(("-I", "-D", "-std=")):
                options.add(flag)
            elif flag == "-isystem":
                options.add(flag + following)
    command = [targets[0].compiler, *sorted(options), "-fsyntax-only", "-w", "-x", "c++"]
    return [Job([*command, str(file)], [file]) for file in files]


def gather(file: Path, texts: dict[str, bytes]) -> None:
    """Adds the file and every file of the project that it may include."""
    if str(file) in texts or not file.is_file():
        return
    texts[str(file)] = file.read_bytes()
    for name in INCLUDE.findall(texts[str(file)]):
        for folder in (file.parent, *INCLUDE_ROOTS):
            gather(Path(os.path.normpath(folder / name.decode())), texts)


def fingerprint(job: Job, salt: str) -> str:
    texts: dict[str, bytes] = {}
    for file in (*job.files, Path(".clang-tidy")):
        gather(file, texts)
    words = [word.replace(os.getcwd(), ".") for word in job.command]
    return hashlib.sha256(repr((salt, words, sorted(texts.items()))).encode()).hexdigest()


def with_own_lines(output: str, unit: Path, files: list[Path], texts: list[bytes]) -> str:
    """Turns each place in the unit into the place in the file that it came from."""
    lines_before = [0, *itertools.accumulate(text.count(b"\n") for text in texts[:-1])]

    def own_place(match: re.Match[str]) -> str:
        index = bisect.bisect_left(lines_before, int(match[1])) - 1
        return f"{files[index]}:{int(match[1]) - lines_before[index]}"

    output = re.sub(rf"(?m)^.*?{re.escape(str(unit))}:(\d+)", own_place, output)
    return re.sub(r"(?m)^ *\d+(?= \|)", lambda number: " " * len(number[0]), output)


def passes(job: Job, salt: str) -> bool:
    record = CACHE / fingerprint(job, salt)
    if record.exists():
        return True
    texts = [file.read_bytes() + b"\n" for file in job.files]
    if job.unit:
        job.unit.write_bytes(b"".join(texts))
    ran = subprocess.run(job.command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", check=False)
    print(with_own_lines(ran.stdout, job.unit, job.files, texts) if job.unit else ran.stdout, end="", flush=True)
    if ran.returncode == 0 and os.access(next(folder for folder in record.parents if folder.exists()), os.W_OK):
        CACHE.mkdir(parents=True, exist_ok=True)
        record.touch()
    return ran.returncode == 0


def main() -> int:
    check, cores, salt, *names = sys.argv[1:]
    jobs = {"tidy": tidy_jobs, "alone": alone_jobs}[check]([Path(name) for name in names])
    # The longest first, so that no core waits for it at the end.
    jobs.sort(key=lambda job: -len(job.files))
    with concurrent.futures.ThreadPoolExecutor(int(cores)) as pool:
        return 0 if all(list(pool.map(functools.partial(passes, salt=salt), jobs))) else 1


if __name__ == "__main__":
    sys.exit(main())
