# A run on four simulated devices, one of which stops working. docs/tutorial.md explains this file.
# It needs a clone of this project and g++.
version: 1

backends:
  sim:
    mask: SIM_VISIBLE_DEVICES
    torch_device: sim
    devices: [seq, 0, 3]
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
        url: ..
        sparse: [torch_sim]
        build: cd torch_sim && python setup.py bdist_wheel --dist-dir ../dist
        build_inputs: [torch_sim]
    env:
      # The devices keep their state in the checkout, so every run starts with four healthy devices.
      SIM_CARDS: "{workspace}/project/torch_sim/cards"
      SIM_MISSING_OPS: aten::histc

axes:
  fallback: [on, off]

suites:
  sim:
    dir: ../suites/sim
    timeout: 120
    min_tests: 60
    expectations: [../suites/sim/known.yaml]
