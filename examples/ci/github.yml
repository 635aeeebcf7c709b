# Splits the trials of the scenarios in lockstep-tests/ among four machines. Make `lockstep` the required check.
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
  archive:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - name: Install packages
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git zstd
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
      - uses: actions/upload-artifact@v6
        with:
          name: lockstep-archive
          path: lockstep.tar.gz
          overwrite: true

  shard:
    needs: archive
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - name: Install packages
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git redis-server
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: lockstep-archive
      - name: Unpack lockstep
        run: |
          mkdir "$RUNNER_TEMP/lockstep"
          tar --extract --gzip --file lockstep.tar.gz --strip-components=1 --directory "$RUNNER_TEMP/lockstep"
          echo "$RUNNER_TEMP/lockstep/bin" >>"$GITHUB_PATH"
      # A shard sees only some trials, so its verdict (status 1 or 3) and its summary are left to the merge.
      - name: Run one shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          env -u GITHUB_STEP_SUMMARY lockstep run lockstep-tests --trials 100000 --shard "$SHARD" \
            ${SEED:+--seed "$SEED"} || [[ $? == [13] ]]
      - uses: actions/upload-artifact@v6
        with:
          name: lockstep-shard-${{ matrix.shard }}
          path: lockstep-out
          overwrite: true

  lockstep:
    needs: shard
    # Otherwise a broken shard would skip this job, and GitHub lets a skipped check pass.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install packages
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git redis-server
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: lockstep-archive
      - name: Unpack lockstep
        run: |
          mkdir "$RUNNER_TEMP/lockstep"
          tar --extract --gzip --file lockstep.tar.gz --strip-components=1 --directory "$RUNNER_TEMP/lockstep"
          echo "$RUNNER_TEMP/lockstep/bin" >>"$GITHUB_PATH"
      - uses: actions/download-artifact@v7
        with:
          pattern: lockstep-shard-*
          path: lockstep-shards
      - run: lockstep merge lockstep-shards/* --out lockstep-out
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: lockstep-report
          path: lockstep-out
          overwrite: true
