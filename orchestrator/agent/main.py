"""Starts one of the agent's programs: `python main.py PROGRAM`.

This is a script, not `-m` or `-c`: a frame without a source file makes every `inspect.stack()`
scan all loaded modules, and OpInfo tests call that for each sample.
"""

import gc
import importlib
import importlib.util
import os
import sys

# Under its own name, so that no module of the agent can shadow one of the suite.
PACKAGE = "_orchestrator_agent"

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(here, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    if sys.pycache_prefix:
        importlib.import_module(f"{PACKAGE}.cut_bytecode").write_only_whole()
    gc.disable()  # imports leave no garbage
    program = importlib.import_module(f"{PACKAGE}.{sys.argv[1]}")
    gc.freeze()
    gc.enable()
    program.main()
