"""Runs one model eagerly and under torch.compile, and adds a row to a CSV file.

Its flags and its columns are those of PyTorch's benchmarks/dynamo. Like that, it exits with 0
whatever the model does.
"""

import argparse
import atexit
import csv
import gc
import time
import traceback

import torch
from models import MODELS

BATCH_SIZE = 32


def accuracy(eager, compiled, tolerance):
    try:
        expected = eager()
    except Exception:
        traceback.print_exc()
        return "eager_fail_to_run"
    try:
        torch.testing.assert_close(compiled(), expected, atol=tolerance, rtol=tolerance)
    except Exception as error:
        traceback.print_exc()
        return "fail_accuracy" if isinstance(error, AssertionError) else "fail_to_run"
    return "pass"


def milliseconds(runs, repeat):
    """The runs take turns, and each counts by its fastest tenth, since noise only adds time."""
    times = [[] for _ in runs]
    for _ in range(repeat):
        for run, own in zip(runs, times, strict=True):
            began = time.perf_counter()
            run().cpu()  # the copy waits for a device
            own.append(1000 * (time.perf_counter() - began))
    return [sorted(own)[repeat // 10] for own in times]


def parse_flags():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=MODELS, required=True)
    parser.add_argument("--output", required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--backend", default="inductor")
    parser.add_argument("--repeat", type=int, default=1000)
    scenario = parser.add_mutually_exclusive_group(required=True)
    scenario.add_argument("--accuracy", action="store_true")
    scenario.add_argument("--performance", action="store_true")
    precision = parser.add_mutually_exclusive_group(required=True)
    precision.add_argument("--float32", action="store_true")
    precision.add_argument("--amp", action="store_true")
    parser.add_argument("--amp-dtype", choices=["bfloat16", "float16"], default="bfloat16")
    return parser.parse_args()


def main():
    flags = parse_flags()
    gc.disable()  # as timeit does; it also spares seconds in dynamo's imports
    atexit.register(gc.freeze)  # Python would collect once more as it exits
    torch.manual_seed(0)
    model = MODELS[flags.only]().to(flags.device).eval()
    x = torch.randn(BATCH_SIZE, *model.shape, device=flags.device)
    optimized = torch.compile(model, backend=flags.backend)
    row = {"dev": flags.device, "name": flags.only, "batch_size": BATCH_SIZE}
    autocast = torch.autocast(flags.device, getattr(torch, flags.amp_dtype), enabled=flags.amp)
    with torch.no_grad(), autocast:
        if flags.accuracy:
            tolerance = 5e-2 if flags.amp else 1e-4
            row["accuracy"] = accuracy(lambda: model(x), lambda: optimized(x), tolerance)
        else:
            eager, latency = milliseconds([lambda: model(x), lambda: optimized(x)], flags.repeat)
            row |= {"speedup": f"{eager / latency:.6f}", "abs_latency": f"{latency:.6f}"}
    with open(flags.output, "a", newline="") as file:
        csv.writer(file).writerows([row.values()] if file.tell() else [row, row.values()])


if __name__ == "__main__":
    main()
