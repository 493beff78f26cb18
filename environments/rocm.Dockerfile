# Not run on its hardware. Tests that build extensions need hipcc, so keep the version here the same
# as that of the torch index.
ARG BASE=rocm/dev-ubuntu-24.04:7.2
FROM ${BASE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates g++ git libnuma1 make python3 python3-dev \
    && rm -rf /var/lib/apt/lists/*
