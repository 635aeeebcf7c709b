# Splits the trials of the scenarios in lockstep-tests/ among four machines. The job `lockstep` gives the verdict.
# Set the CI/CD variable LOCKSTEP_ARCHIVE_URL to a .tar.gz of lockstep. Or set LOCKSTEP_GIT_URL, where to clone
# lockstep from, and LOCKSTEP_REF, a commit or tag: that is built once, and then cached.
# For a nightly run with a new seed, add a schedule under Build > Pipeline schedules.

lockstep-archive:
  stage: test
  image: debian:12
  cache:
    key: lockstep
    paths: [.lockstep-cache]
    when: always
  script:
    - apt-get update
    - apt-get install -y --no-install-recommends ca-certificates curl git
    - |
      if [[ -n ${LOCKSTEP_ARCHIVE_URL:-} ]]; then
        curl --fail --location --retry 3 --no-progress-meter --output lockstep.tar.gz -- "$LOCKSTEP_ARCHIVE_URL"
      else
        clone=$(mktemp -d)
        git clone --quiet -- "${LOCKSTEP_GIT_URL:?set this CI/CD variable, or LOCKSTEP_ARCHIVE_URL}" "$clone"
        git -C "$clone" checkout --quiet "${LOCKSTEP_REF:?set this CI/CD variable}" --
        cache=.lockstep-cache/debian-12-$(uname -m)
        cached=$cache/$(git -C "$clone" rev-parse HEAD).tar.gz
        if [[ ! -f $cached ]]; then
          "$clone/scripts/package"
          mkdir -p "$cache"
          cp "$clone"/build/lockstep-*.tar.gz "$cached"
        fi
        cp "$cached" lockstep.tar.gz
        # Other branches may pin other commits, so a build goes only after a month without use.
        touch "$cached"
        find "$cache" -type f -mtime +30 -delete
      fi
  artifacts:
    paths: [lockstep.tar.gz]
    expire_in: 1 day

.lockstep:
  stage: test
  image: debian:12
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends redis-server
    - prefix=$(mktemp -d)
    - tar --extract --gzip --file lockstep.tar.gz --strip-components=1 --directory "$prefix"
    - export PATH="$prefix/bin:$PATH"

lockstep-shard:
  extends: .lockstep
  needs: [lockstep-archive]
  parallel: 4
  script:
    # A change meets the same trials each time. A scheduled pipeline tries new ones.
    - if [[ $CI_PIPELINE_SOURCE == schedule ]]; then seed=$CI_PIPELINE_ID; fi
    # A shard sees only some trials, so its verdict (status 1 or 3) is left to the merge.
    - |
      lockstep run lockstep-tests --trials 100000 --shard "auto/$CI_NODE_TOTAL" ${seed:+--seed "$seed"} \
        --out "lockstep-shards/$CI_NODE_INDEX" || [[ $? == [13] ]] || exit 1
  artifacts:
    paths: [lockstep-shards]
    expire_in: 1 day

lockstep:
  extends: .lockstep
  needs: [lockstep-archive, lockstep-shard]
  script:
    - lockstep merge lockstep-shards/* --out lockstep-out
  artifacts:
    when: always
    paths: [lockstep-out]
    reports:
      junit: lockstep-out/junit.xml
