# Not run on its hardware. An AMD GPU on Linux, in a container.
version: 1
extends: pytorch-tests.yaml
kind: container
backend: rocm
os: linux
dockerfile: rocm.Dockerfile
container:
  cap_add: [SYS_PTRACE]
  security_opt: [seccomp=unconfined]
torch: {version: 2.13.0, index: "https://download.pytorch.org/whl/rocm7.2"}
env: {PYTORCH_TEST_WITH_ROCM: 1}
