import gc
import os

# Test workers fill the cores, and BLAS threads that wait on each other would halve their speed.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Sweeps stay in this process, with its compiled programs, unless a test asks for workers.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")
# JAX starts a thread for each core that it may use, so each worker gets a core of its own.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[int(worker[2:]) % 2 :: 2] or cores)

import hypothesis
import jax
import pytest

gc.set_threshold(100_000)  # As the command line does, since JAX makes so many objects.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def double():
    with jax.enable_x64():
        yield
