# Runs every scenario in lockstep-tests/. The verdict appears in the job's summary, and the report among its artifacts.
# Set the repository variable LOCKSTEP_ARCHIVE_URL to a .tar.gz of lockstep. Or set LOCKSTEP_GIT_URL, where to clone
# lockstep from, and LOCKSTEP_REF, a commit or tag: that is built once, and then cached.
name: lockstep

on:
  pull_request:
  merge_group:
  # Only the default branch, or a pull request would run twice. Add yours if it has another name.
  push:
    branches: [main, master]
  schedule:
    - cron: "23 3 * * *"

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  LOCKSTEP_ARCHIVE_URL: ${{ vars.LOCKSTEP_ARCHIVE_URL }}
  LOCKSTEP_GIT_URL: ${{ vars.LOCKSTEP_GIT_URL }}
  LOCKSTEP_REF: ${{ vars.LOCKSTEP_REF }}
  # A change meets the same trials each time. Each night tries new ones.
  SEED: ${{ github.event_name == 'schedule' && github.run_id || '' }}

jobs:
  lockstep:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install packages
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git redis-server zstd
      - uses: actions/checkout@v5
      - name: Download lockstep
        if: env.LOCKSTEP_ARCHIVE_URL != ''
        run: curl --fail --location --retry 3 --no-progress-meter --output lockstep.tar.gz -- "$LOCKSTEP_ARCHIVE_URL"
      - name: Find the commit to build
        id: source
        if: env.LOCKSTEP_ARCHIVE_URL == ''
        run: |
          git clone --quiet -- "${LOCKSTEP_GIT_URL:?set this repository variable, or LOCKSTEP_ARCHIVE_URL}" \
            "$RUNNER_TEMP/lockstep-source"
          cd "$RUNNER_TEMP/lockstep-source"
          git checkout --quiet "${LOCKSTEP_REF:?set this repository variable}" --
          echo "key=lockstep-debian-12-$(uname -m)-$(git rev-parse HEAD)" >>"$GITHUB_OUTPUT"
      - uses: actions/cache/restore@v5
        id: cache
        if: env.LOCKSTEP_ARCHIVE_URL == ''
        with:
          path: lockstep.tar.gz
          key: ${{ steps.source.outputs.key }}
      - name: Build lockstep
        id: build
        if: env.LOCKSTEP_ARCHIVE_URL == '' && steps.cache.outputs.cache-hit != 'true'
        run: |
          "$RUNNER_TEMP/lockstep-source/scripts/package"
          cp "$RUNNER_TEMP"/lockstep-source/build/lockstep-*.tar.gz lockstep.tar.gz
      # Now, and not at the end, where a job that fails saves nothing.
      - uses: actions/cache/save@v5
        if: steps.build.outcome == 'success'
        with:
          path: lockstep.tar.gz
          key: ${{ steps.source.outputs.key }}
      - name: Unpack lockstep
        run: |
          mkdir "$RUNNER_TEMP/lockstep"
          tar --extract --gzip --file lockstep.tar.gz --strip-components=1 --directory "$RUNNER_TEMP/lockstep"
          echo "$RUNNER_TEMP/lockstep/bin" >>"$GITHUB_PATH"
      - run: lockstep run lockstep-tests ${SEED:+--seed "$SEED"}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: lockstep-report
          path: lockstep-out
          overwrite: true
