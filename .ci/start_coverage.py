"""Starts branch coverage in pytest, in the orchestrator and in its agent.

While .ci/measure runs, every Python of the virtual environment runs this file at start-up. The
agent gets almost no environment variables, so coverage's own start-up hook would not reach it.
"""

import atexit
import contextlib
import marshal
import os
import sys
import threading
from importlib.machinery import PathFinder

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
DATA = os.path.join(ROOT, ".coverage-data")
TRACER = "coverage.tracer"


def is_measured():
    # Tests pass no PYTEST variable on, so only pytest and its xdist workers have this one.
    return "PYTEST_MEASURED" in os.environ or any(
        "orchestrat" in word for word in sys.orig_argv[1:]
    )


def let_supervisor_start_coverage(event, arguments):
    """`python -S` reads no .pth file."""
    if event == "subprocess.Popen":
        argv = arguments[1]
        is_our_python = os.path.dirname(argv[0]) == os.path.dirname(sys.executable)
        if is_our_python and "supervisor" in argv and "-S" in argv:
            argv.remove("-S")


def import_others_untraced():
    """Importing pytest and pydantic under a tracer would cost more than all of our own code."""
    machinery = sys.modules["_frozen_importlib"]
    find_and_load = machinery._find_and_load

    def untraced(name, import_):
        tracer = sys.gettrace()
        if tracer is None or "orchestrator" in name:
            return find_and_load(name, import_)
        sys.settrace(None)
        try:
            return find_and_load(name, import_)
        finally:
            sys.settrace(tracer)

    machinery._find_and_load = untraced


def start_tracing(arcs):
    """With coverage's C tracer alone. Importing all of coverage would slow every short process."""
    (folder,) = PathFinder.find_spec("coverage").submodule_search_locations
    spec = PathFinder.find_spec(TRACER, [folder])
    module = sys.modules[TRACER] = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    decided = {}

    def should_trace(name, _frame):
        decision = module.CFileDisposition()
        # By path, because the agent is loaded under another package name.
        decision.source_filename = path = os.path.abspath(name)
        decision.trace = path.startswith(os.path.join(ROOT, "orchestrator", ""))
        decision.file_tracer, decision.has_dynamic_filename = None, False
        return decision

    def trace_this_thread(*event):
        tracer = module.CTracer()
        tracer.data, tracer.trace_arcs = arcs, True
        tracer.should_trace, tracer.should_trace_cache = should_trace, decided
        tracer.lock_data = tracer.unlock_data = lambda: None
        tracer.concur_id_func = tracer.should_start_context = tracer.switch_context = None
        tracer.start()
        return tracer(*event) if event else None

    threading.settrace(trace_this_thread)
    trace_this_thread()


def start():
    arcs = {}
    leave, saved_by = os._exit, set()

    def save():
        if os.getpid() in saved_by:
            return
        saved_by.add(os.getpid())
        # Some tests run as another user, who cannot write the data.
        with contextlib.suppress(Exception):
            # A run has a dozen processes, and a database for each would add a third to its time.
            name = f"{os.getpid()}-{os.urandom(4).hex()}.arcs"
            with open(draft := os.path.join(DATA, "unfinished", name), "wb") as file:
                file.write(marshal.dumps(arcs))
            # A process may be killed while it saves, so only a whole file is handed on.
            os.rename(draft, os.path.join(DATA, name))

    def save_and_leave(code):
        try:
            save()
        finally:
            leave(code)

    # A forked child goes on measuring, and saves to a file of its own.
    os._exit = save_and_leave
    atexit.register(save)
    sys.addaudithook(let_supervisor_start_coverage)
    if "PYTEST_MEASURED" not in os.environ:  # there, a test module may be the first to import ours
        import_others_untraced()
    start_tracing(arcs)


# Python reads the .pth files of a virtual environment twice.
if is_measured() and TRACER not in sys.modules:
    start()
