# Runs every scenario in lockstep-tests/. Failures appear in the merge request, and the report among the artifacts.
# Set the CI/CD variable LOCKSTEP_ARCHIVE_URL to a .tar.gz of lockstep. Or set LOCKSTEP_GIT_URL, where to clone
# lockstep from, and LOCKSTEP_REF, a commit or tag: that is built once, and then cached.
# Then add to .gitlab-ci.yml:
#
#   include:
#     - local: .gitlab/lockstep.yml
#
# For a nightly run with a new seed, add a schedule under Build > Pipeline schedules.

# Without `rules` it runs once for each push: where your `workflow: rules` say, or else in the branch's pipeline.
# If your jobs join merge request pipelines by `rules` of their own, give it the same, or it will not gate the merge.
lockstep:
  stage: test
  image: debian:12
  cache:
    key: lockstep
    paths: [.lockstep-cache]
    when: always
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends ca-certificates curl git redis-server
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
    - prefix=$(mktemp -d)
    - tar --extract --gzip --file lockstep.tar.gz --strip-components=1 --directory "$prefix"
    - export PATH="$prefix/bin:$PATH"
  script:
    # A change meets the same trials each time. A scheduled pipeline tries new ones.
    - if [[ $CI_PIPELINE_SOURCE == schedule ]]; then seed=$CI_PIPELINE_ID; fi
    - lockstep run lockstep-tests ${seed:+--seed "$seed"}
  artifacts:
    when: always
    paths: [lockstep-out]
    reports:
      junit: lockstep-out/junit.xml
