# A run on four simulated devices, one of which stops working. docs/tutorial.md uses this file.
# It needs a clone of this project and g++.
version: 1

backends:
  sim:
    mask: SIM_VISIBLE_DEVICES
    torch_device: sim
    devices: [seq, 0, 3]  # the command `seq 0 3`, which prints the ids 0, 1, 2 and 3
    fallback: {"on": {SIM_ENABLE_FALLBACK: 1}, "off": {SIM_ENABLE_FALLBACK: 0}}
    fallback_messages: ['sim: the operator (\S+) falls back']
    errors: {device-lost: [SIM_ERROR_DEVICE_LOST]}

environments:
  sim:
    os: linux
    backend: sim
    torch: 2.13.0
    packages: [numpy, expecttest, setuptools>=70.1]
    sources:
      project:
        url: ..  # the git repository that contains this file
        sparse: [torch_sim]  # check out only this folder
        build: cd torch_sim && python setup.py bdist_wheel --dist-dir ../dist
        build_inputs: [torch_sim]  # build again only if this folder changes
    env:
      # {workspace} is the folder that holds the checkouts of the sources.
      # The devices keep their state in the checkout, so every run starts with four healthy devices.
      SIM_CARDS: "{workspace}/project/torch_sim/cards"
      SIM_MISSING_OPS: aten::histc

axes:
  fallback: [on, off]

suites:
  ops:
    dir: ../suites/sim
    timeout: 120
    min_tests: 60  # the run is incomplete if fewer tests run
    expectations: [../suites/sim/known.yaml]
