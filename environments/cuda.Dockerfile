# Not run on its hardware. CUDA's libraries come with torch. Tests that build extensions need nvcc,
# so keep the major version here the same as that of the torch index.
ARG BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04
FROM ${BASE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates g++ git make python3 python3-dev \
    && rm -rf /var/lib/apt/lists/*
