# Not run on its hardware. An Intel GPU on Linux, in a container, with the image's Python.
version: 1
extends: xpu-ops-tests.yaml
kind: container
os: linux
dockerfile: xpu.Dockerfile
container:
  cap_add: [SYS_PTRACE]
  security_opt: [seccomp=unconfined]
