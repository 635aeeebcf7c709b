# Splits the trials of the scenarios in lockstep-tests/ among four machines. Make `lockstep` the required check.
# Set two repository variables: LOCKSTEP_GIT_URL, where to clone lockstep from, and LOCKSTEP_REF, the commit or tag
# to build.
name: lockstep

on: [push, pull_request]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  LOCKSTEP_GIT_URL: ${{ vars.LOCKSTEP_GIT_URL }}
  LOCKSTEP_REF: ${{ vars.LOCKSTEP_REF }}
  CCACHE_DIR: /tmp/ccache

jobs:
  shard:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - name: Install packages
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v5
      - uses: actions/cache@v5
        with:
          path: ${{ env.CCACHE_DIR }}
          key: lockstep-${{ runner.arch }}-${{ env.LOCKSTEP_REF }}
      - name: Build and install lockstep
        run: |
          git clone "${LOCKSTEP_GIT_URL:?set this repository variable}" /opt/lockstep
          git -C /opt/lockstep checkout "${LOCKSTEP_REF:?set this repository variable}"
          /opt/lockstep/scripts/package
          apt-get install -y --no-install-recommends /opt/lockstep/build/lockstep_*.deb
      # A shard sees only some trials, so its verdict (status 1 or 3) and its summary are left to the merge.
      - name: Run one shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          env -u GITHUB_STEP_SUMMARY lockstep run lockstep-tests --trials 100000 --shard "$SHARD" ||
            [[ $? == [13] ]]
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
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v5
      - uses: actions/cache@v5
        with:
          path: ${{ env.CCACHE_DIR }}
          key: lockstep-${{ runner.arch }}-${{ env.LOCKSTEP_REF }}
      - name: Build and install lockstep
        run: |
          git clone "${LOCKSTEP_GIT_URL:?set this repository variable}" /opt/lockstep
          git -C /opt/lockstep checkout "${LOCKSTEP_REF:?set this repository variable}"
          /opt/lockstep/scripts/package
          apt-get install -y --no-install-recommends /opt/lockstep/build/lockstep_*.deb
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
