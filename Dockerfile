# An image for CI jobs, with lockstep and redis-server. docs/install.md shows its use.
FROM debian:12 AS build
COPY . /source
RUN /source/scripts/package

FROM debian:12-slim
COPY --from=build /source/build/lockstep_*.deb /tmp/
# A job checks its code out with git.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        /tmp/lockstep_*.deb ca-certificates git \
    && rm -rf /tmp/lockstep_*.deb /var/lib/apt/lists/*
WORKDIR /work
# No ENTRYPOINT and no USER: GitLab starts a shell in the image, and GitHub's checkout needs root.
CMD ["lockstep", "--help"]
