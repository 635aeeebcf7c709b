# Splits the trials of the scenarios in lockstep-tests/ among four machines. The job `lockstep` gives the verdict.
# Set two CI/CD variables: LOCKSTEP_GIT_URL, where to clone lockstep from, and LOCKSTEP_REF, the commit or tag to build.

.lockstep:
  stage: test
  image: debian:12
  variables:
    CCACHE_DIR: $CI_PROJECT_DIR/.lockstep-ccache
  cache:
    key: lockstep
    paths: [.lockstep-ccache]
    when: always
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends ca-certificates git
    - git clone "${LOCKSTEP_GIT_URL:?set this CI/CD variable}" /opt/lockstep
    - git -C /opt/lockstep checkout "${LOCKSTEP_REF:?set this CI/CD variable}"
    - /opt/lockstep/scripts/package
    - apt-get install -y --no-install-recommends /opt/lockstep/build/lockstep_*.deb

lockstep-shard:
  extends: .lockstep
  parallel: 4
  script:
    # A shard sees only some trials, so its verdict (status 1 or 3) is left to the merge.
    - |
      lockstep run lockstep-tests --trials 100000 --shard "auto/$CI_NODE_TOTAL" \
        --out "lockstep-shards/$CI_NODE_INDEX" || [[ $? == [13] ]] || exit 1
  artifacts:
    paths: [lockstep-shards]
    expire_in: 1 day

lockstep:
  extends: .lockstep
  needs: [lockstep-shard]
  script:
    - lockstep merge lockstep-shards/* --out lockstep-out
  artifacts:
    when: always
    paths: [lockstep-out]
    reports:
      junit: lockstep-out/junit.xml
