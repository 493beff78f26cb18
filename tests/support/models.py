"""A user's benchmark script that needs no torch, and whose rows a test dictates."""

import json
import sys

# plan.json has, for each model, what its runs give one after the other. The last one stays.
BENCH = """
import json, os, sys, time
model, out, *flags = sys.argv[1:]
steps = json.load(open("plan.json"))[model]
log = os.environ["CALLS"]
key = json.dumps([os.path.getsize("plan.json"), model, flags])
with open(log, "a+") as file:
    file.seek(0)
    step = steps[min(file.read().splitlines().count(key), len(steps) - 1)]
    print(key, file=file)
print("running", model)
if step == "hangs":
    open(os.path.join(os.path.dirname(out), "trace.txt"), "w").close()
    time.sleep(600)
if step == "exits":
    sys.exit("ImportError: no such module")
if step != "silent":
    status, ms = (step, 0) if isinstance(step, str) else ("pass", step)
    with open(out, "w") as file:
        print(f"dev,name,batch_size,accuracy,abs_latency\\ncpu,{model},8,{status},{ms}", file=file)
"""
LATENCY = {"abs_latency": {"better": "lower", "tolerance": "10%"}}


def files(**plan):
    steps = {model: each if isinstance(each, list) else [each] for model, each in plan.items()}
    return {"bench.py": BENCH, "plan.json": json.dumps(steps)}


def suite(project, tests, **keys):
    return {
        "runner": "command",
        "command": [sys.executable, "-IS", "bench.py", "{test}", "{out}/result.csv"],
        "tests": list(tests),
        "csv": {"file": "{out}/result.csv", "status": "accuracy"},
        "env": {"CALLS": str(project.path / "calls")},
        **keys,
    }


def plan(project, **models):
    """From now on the models give this."""
    for name, text in files(**models).items():
        project.write(f"t/{name}", text)
    project.write("calls", "")


def calls(project):
    """The model and the flags of each run since `plan`."""
    lines = map(json.loads, (project.path / "calls").read_text().splitlines())
    return [" ".join([model, *flags]) for _, model, flags in lines]
