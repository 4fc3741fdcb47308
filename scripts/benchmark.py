"""Times counterlight beside the uniform-grid method and its peers, and prints Markdown tables.

    pip install -e ".[peers]"
    python scripts/benchmark.py [forward] [steps] [commands] [networks] [scaling] [gpu]

With no arguments it runs all that this machine can. Run it while nothing else is running.
"""

import os
import platform
import sys
from importlib import import_module
from importlib.util import find_spec

import jax

PARTS = "forward", "steps", "commands", "networks", "scaling", "gpu"
IN_SAMPLES = {"commands", "networks"}


def main(chosen):
    if set(chosen) - set(PARTS):
        sys.exit(__doc__)
    able = {
        "steps": all(map(find_spec, ("prysm", "hcipy", "dLux"))),
        "gpu": jax.default_backend() == "gpu",
    }
    chosen = chosen or [part for part in PARTS if able.get(part, True)]
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, JAX {jax.__version__}")
    sample = (
        import_module("benchmarks.forward").run()
        if {"forward", *IN_SAMPLES} & set(chosen)
        else None
    )
    for part in PARTS[1:]:
        if part in chosen:
            import_module(f"benchmarks.{part}").run(*([sample] if part in IN_SAMPLES else []))


if __name__ == "__main__":
    main(sys.argv[1:])
