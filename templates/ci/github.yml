# Runs every scenario in lockstep-tests/. The verdict appears in the job's summary, and the report among its artifacts.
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
  lockstep:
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
      - run: lockstep run lockstep-tests
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: lockstep-report
          path: lockstep-out
          overwrite: true
