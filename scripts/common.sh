# shellcheck shell=bash
# Sourced by the scripts beside it: the repository's root, the packages that each job needs, and the build.

root=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }

# Exits as lockstep does when the machine is at fault.
die() {
  say "error: $*"
  exit 4
}

show_seconds() { printf '%dm%02ds' $(($1 / 60)) $(($1 % 60)); }

# stage NAME COMMAND...: runs the command, and says how long it took. A function must return its own failure, since
# `set -e` does not reach into it.
stage() {
  local started=$SECONDS status=0
  "${@:2}" || status=$?
  say "== $1: $(show_seconds $((SECONDS - started)))$( ((status == 0)) || echo ", failed")"
  return "$status"
}

has() { command -v "$1" >/dev/null; }

# Prints Debian's packages for a job. PACKAGE:COMMAND is not needed if the command is there already.
packages_for() {
  case $1 in
    program)
      printf '%s\n' g++:g++ cmake:cmake ninja-build:ninja ccache:ccache pkgconf:pkg-config help2man:help2man \
        libboost-dev libboost-program-options-dev libfmt-dev liblua5.4-dev libssl-dev \
        libmimalloc-dev libtomlplusplus-dev liburiparser-dev libutf8proc-dev libzstd-dev nlohmann-json3-dev libjs-chart.js
      ;;
    server) printf '%s\n' redis-server:redis-server ;;
    tests)
      printf '%s\n' libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev libexpat1-dev \
        jq:jq openssl:openssl python3:python3 python3-yaml zstd:zstd strace:strace zsh:zsh bash-completion \
        groff-base:groff git:git curl:curl
      packages_for package
      ;;
    package) printf '%s\n' dpkg-dev file ;;
    lint-ci | adapters-python) printf '%s\n' python3-venv ;;
    lint)
      printf '%s\n' clang-format-19:clang-format-19 clang-tidy-19:clang-tidy-19 lua-check:luacheck \
        shellcheck:shellcheck flake8
      ;;
    lint-js | adapters-node) printf '%s\n' nodejs:node npm:npm ;;
    adapters-java) printf '%s\n' default-jdk-headless:javac maven:mvn ;;
    other-servers) printf '%s\n' postgresql zookeeper ;;
    bench-service) printf '%s\n' wrk:wrk nginx-light:/usr/sbin/nginx ;;
    fuzz | sanitizers) printf '%s\n' clang-19:clang++-19 libclang-rt-19-dev llvm-19:llvm-symbolizer-19 ;;
    bare) printf '%s\n' debootstrap:debootstrap git:git ;;
    browser) printf '%s\n' chromium:chromium chromium-driver:chromedriver python3-selenium python3-jsonschema ;;
  esac
}

has_apt() { has apt-get && has dpkg-query; }

is_missing() {
  if [[ $1 == *:* ]]; then
    ! has "${1#*:}"
  else
    # Without dpkg there is no telling, and CMake will name a library that it lacks.
    has_apt && [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -cx installed) == 0 ]]
  fi
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_install() {
  # One unreachable source fails the update, though the others may have all that is needed.
  as_root apt-get update -qq || say "apt-get update failed; trying with the package lists at hand."
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=120 "$@"
}

# without_service NAME COMMAND...: Debian's package would start a server, now and at every boot; lockstep starts its own.
without_service() {
  local status=0
  say "The $1 service is left off. To have it: systemctl enable --now $1"
  as_root systemctl --quiet --runtime mask "$1.service" || return
  "${@:2}" || status=$?
  as_root systemctl --quiet --runtime unmask "$1.service"
  ((status == 0)) && as_root systemctl --quiet disable "$1.service"
}

# without_postgresql_cluster COMMAND...: Debian's package would create a cluster, and run it on port 5432.
without_postgresql_cluster() {
  local status=0 settings=/etc/postgresql-common/createcluster.d/lockstep.conf
  say "PostgreSQL gets no cluster, so no service runs. To have one: pg_createcluster --start VERSION main"
  as_root install -D -m 644 /dev/stdin "$settings" <<<"create_main_cluster = false" || return
  "$@" || status=$?
  as_root rm -f "$settings"
  return "$status"
}

# need JOB...: installs what the jobs' packages lack.
need() {
  local job entry wanted=() missing=() install=(apt_install)
  for job; do
    for entry in $(packages_for "$job"); do
      wanted+=("${entry%:*}")
      if is_missing "$entry"; then missing+=("${entry%:*}"); fi
    done
  done
  ((${#missing[@]} > 0)) || return 0

  has_apt || die "missing: ${missing[*]}. Only Debian and its relatives are set up automatically." \
    "Install your distribution's equivalents of these, then run this again: ${wanted[*]}"
  local by_hand="As root, run: apt-get update && apt-get install ${missing[*]}"
  ((EUID == 0)) || has sudo || die "packages are missing, and there is no sudo. $by_hand"
  say "Installing with apt-get: ${missing[*]}"
  if [[ " ${missing[*]} " == *" redis-server "* && -d /run/systemd/system ]]; then
    install=(without_service redis-server "${install[@]}")
  fi
  if [[ " ${missing[*]} " == *" nginx-light "* && -d /run/systemd/system ]]; then
    install=(without_service nginx "${install[@]}")
  fi
  if [[ " ${missing[*]} " == *" postgresql "* ]]; then install=(without_postgresql_cluster "${install[@]}"); fi
  stage packages "${install[@]}" "${missing[@]}" ||
    die "could not install the packages, whose names are Debian 12's. $by_hand"
}

# configure ON|OFF: sets up build/, with or without the tests. LOCKSTEP_WERROR=ON|OFF is passed on, and stays.
configure() {
  local options=("-DLOCKSTEP_TESTS=$1")
  [[ -f $root/build/CMakeCache.txt ]] || options+=(-G Ninja)
  [[ -z ${LOCKSTEP_WERROR:-} ]] || options+=("-DLOCKSTEP_WERROR=$LOCKSTEP_WERROR")
  cmake -S "$root" -B "$root/build" --log-level=WARNING "${options[@]}"
}

# One job per core, where Ninja would take two more: a compiler can need a gigabyte.
cores() { printf '%s\n' "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"; }

compile() { stage "build $*" cmake --build "$root/build" --parallel "$(cores)" --target "$@"; }

# run_tests BUILD [CTEST OPTION...]: tests in real time mostly wait, so one more runs at once than there are cores.
run_tests() { stage tests ctest --parallel $(($(cores) + 1)) --output-on-failure --no-tests=error --test-dir "$@"; }

# Maven runs briefly here, and starts sooner without the optimising compiler.
maven() { MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" mvn --quiet --batch-mode "$@"; }
