# Not run on its hardware. Intel's image holds the user-mode driver; oneAPI's runtime comes with torch.
# For Data Center GPU Max, set the argument BASE to intelgpu/ubuntu-24.04-lts2:2523.40.
ARG BASE=intelgpu/ubuntu-26.04-rolling:26.18
FROM ${BASE}

USER root
# Inductor and Triton compile at run time, and some of the tests' requirements have no wheel.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates g++ git make python3 python3-dev \
    && rm -rf /var/lib/apt/lists/*
