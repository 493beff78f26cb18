"""Which reproducers need the user's consent."""

import pytest

from orchestrator.reproduce.trust import concerns
from support.reproducers import conda_lock, reproducer


@pytest.mark.parametrize(
    "changes",
    [
        *(
            {"environment": each}
            for each in (
                {
                    "torch": {
                        "version": "2.8.0",
                        "index": "https://download.pytorch.org/whl.example",
                    }
                },
                {"torch": {"version": "2.8.0", "index": "https://download.pytorch.org/whl/../x"}},
                {"torch": "/tmp/torch-1-py3-none-any.whl"},
                {"triton": "triton @ https://example.invalid/t.tar.gz"},
                {"packages": "torch-helper"},
                {"requirements": "/home/me/requirements.txt"},
                {"requirements": "{workspace}/p/../../requirements.txt"},
                {"env": {"LD_PRELOAD": "x.so"}},
                {"env": {"PYTORCH_KERNEL_CACHE_PATH": "/home/me"}},
                {"env": {"TORCH_TEST_DEVICES": "x.py"}},
                {"env": {"PYTORCH_NVCC": "reboot"}},
                {"env": {"PYTORCH_X": "pip install x"}},
                {"pass_env": "*"},
                {"activate": "{workspace}/p/x.sh"},
                {"kind": "existing", "interpreter": "sh"},
                {"kind": "container", "image": "x"},
                {"kind": "conda", "conda_packages": "x"},
                {"channels": "x"},
            )
        ),
        *(
            {"source": each}
            for each in (
                {"url": "https://github.com/pytorch/pytorch-fork"},
                {"url": "/home/me/repo"},
                {"build": "make"},
                {"install": True},
                {"patches": "x.patch"},
                {"commit_from": "/etc/hostname"},
            )
        ),
        *(
            {"suite": each}
            for each in (
                {"args": "-p x"},
                {"runner": "command", "command": "x"},
                {"runner": "gtest"},
                {"preload": "x"},
                {"dir": "/home/me"},
                {"tests": "../setup.py"},
                {"tests": "/home/me/test/test_a.py"},
                {"tests": "C:/Users/me/test_a.py"},
                {"files": {"*": {"env": {"PYTHONPATH": "x"}}}},
                {"expectations": "/home/me/x.yaml"},
            )
        ),
        {"top": {"files": {"conftest.py": {"text": ""}}}},
        {"top": {"tests": ["/home/me/test_a.py"]}},
        {"top": {"backends": {"cpu": {"driver": ["x"]}}}},
        {"lock": {"packages": {"torch": {"version": "1", "url": "https://example.invalid/t.whl"}}}},
        {"lock": {"packages": {"torch": {"version": "1", "index": "https://example.invalid"}}}},
        {"lock": conda_lock(channel="x")},
        {"lock": {"image": "x"}},
    ],
    ids=str,
)
def test_whatever_could_run_a_strangers_code_needs_consent(changes):
    assert concerns(reproducer({})) == []
    assert concerns(reproducer(changes)) != []
