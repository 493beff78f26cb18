# Not run on its hardware. An NVIDIA GPU on Linux, in a container. The host needs the NVIDIA
# Container Toolkit.
version: 1
extends: pytorch-tests.yaml
kind: container
backend: cuda
os: linux
dockerfile: cuda.Dockerfile
torch: {version: 2.13.0, index: "https://download.pytorch.org/whl/cu130"}
driver: ">=580" # the oldest that runs CUDA 13
