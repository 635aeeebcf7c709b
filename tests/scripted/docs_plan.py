"""What docs_commands_test.py does with each command of the manual. A command that fits nothing here fails it."""
import re

# These are run as they stand, but for the stand-ins and the shortening below.
RUNNABLE = re.compile(r"^(lockstep|export|cp|sed|jq|zstdcat|gunzip|ulimit|cd|source|pip|python3 -m venv) ")

# These need the real libraries, so scripts/test-libraries runs them.
NEEDS_LIBRARIES = re.compile(r"--adapter |adapters/")

# Every command that is not run, and why.
NOT_RUN = {
    r"scripts/(test|build|demo)\b(?!-)": "it builds the checkout that is under test",
    r"\.ci/run$": "it runs this suite",
    r"scripts/(test-servers|test-reports|test-libraries|install-libraries|sanitize|lint|lint-adapters|lint-ci)\b(?!-)":
        "it installs packages, and is a step of .ci/run",
    r"scripts/(bench|fuzz)\b": "it builds, and then takes minutes; the names and flags that it is given are checked",
    r"scripts/package$|cmake |tar -xzf build/":
        "it works on the checkout's build; install_test.py configures, installs, packs and unpacks it",
    r"scripts/test-bare\b": "it needs root, and builds and tests everything in a Debian of its own",
    r"(sudo )?apt-get |systemctl ": "it changes the machine, as root",
    r"docker ": "it needs a Docker engine",
    r"man lockstep$": "it needs lockstep installed on the machine; `lockstep help --man` prints that page, and is run",
    r"lockstep compare compare/zookeeper$": "it takes minutes; tests/adapters/other_servers_test.py runs it shortened",
    r"lockstep run adapters/promises/psycopg-stock": "scripts/test-libraries runs the scenario, and its broken twin",
}

# What the reader is to fill in.
STAND_INS = {
    "compare SCENARIO": "compare demo",
    "report DIR": "report lockstep-out",
    "/path/to/redis-6.2/redis-server": "./other-redis-server",
}

# A command that reads what an earlier one wrote. By page.
BEFOREHAND = {
    "docs/check.md": ["lockstep run lock --recipe lock/set-nx"],
    "docs/ci.md": ["lockstep init stock --ci none", "lockstep run lockstep-tests --out main"],
    "docs/endings.md": ["lockstep run demo"],
    "docs/history.md": ["lockstep run demo"],
    "docs/reports.md": ["lockstep run demo"],
    "docs/search.md": ["lockstep run demo"],
}

# The runs are shortened. The first pattern that a command matches gives flags, which replace its own of those names;
# --set is added to its own.
COUNTED = "--set min_iterations=100 --set min_injections=0"
SHORTENED = {
    # With fewer than five repeats, nothing is the fastest.
    r"lockstep compare .*deduct.lua": "--faults gc-pause --trials 100 --duration 200ms --vary none",
    r"lockstep compare .*--vary": f"--faults gc-pause --trials 100 --repeats 1 --duration 200ms {COUNTED}",
    r"lockstep compare .": f"--faults gc-pause --trials 100 --repeats 1 --duration 200ms --vary none {COUNTED}",
    r"lockstep run (adapters/|.*(--exhaustive|--sweep|adapters/java))": "",
    r"lockstep run lockstep-tests/limiter.toml": "",
    r"lockstep run checkout.toml .*--fail-fast": "",
    r"lockstep run checkout.toml": "--trials 20",
    # An open loop's count is fixed already.
    r"lockstep run .*\brate=": "--duration 1s",
    # A stall of a quarter of the TTL could leave mutual-exclusion in doubt.
    r"lockstep run lock .*(--mode live|--redis|--adapter)": f"--duration 1s {COUNTED} --set lock.ttl=500ms",
    r"lockstep run .*(--mode live|--redis|--adapter)": f"--duration 1s {COUNTED}",
    r"lockstep run catalogue/(?!sound)": "",
    r"lockstep run .": "--trials 60",
}
# One scenario stands for a folder of them, since tests/program runs the whole catalogue.
NARROWED = {"catalogue": "catalogue/stock-resend", "catalogue/sound": "catalogue/sound/register"}
