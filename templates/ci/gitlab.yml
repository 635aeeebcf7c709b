# Runs every scenario in lockstep-tests/. Failures appear in the merge request, and the report among the artifacts.
# Set two CI/CD variables: LOCKSTEP_GIT_URL, where to clone lockstep from, and LOCKSTEP_REF, the commit or tag to build.
# Then add to .gitlab-ci.yml:
#
#   include:
#     - local: .gitlab/lockstep.yml

lockstep:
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
  script:
    - lockstep run lockstep-tests
  artifacts:
    when: always
    paths: [lockstep-out]
    reports:
      junit: lockstep-out/junit.xml
