# Not run, as it needs GitHub. What the other files here share: PyTorch's test folder at the
# commit that the wheel was built from, and what those tests import.
version: 1
sources:
  pytorch: {url: "https://github.com/pytorch/pytorch", commit_from: wheel}
requirements: [pytorch/.ci/docker/requirements-ci.txt]
exclude_packages: ["mkl*", cuda-bindings] # the wheel decides these
