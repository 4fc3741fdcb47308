"""One small, noisy bench that every sweep test shares, so that it compiles once."""

import json

import numpy as np

from counterlight.cli.app import main

SMALL = {
    "network.layers": [3, 2, 2],
    "cell.model": "thin",
    "sampling.tolerance": 0.05,
    "probe.iterations": 1,
    "training.epochs": 1,
    "training.batch_size": 10,
    "training.training_points": 20,
    "training.validation_points": 20,
}
DRIVES = {"laser.drive": ["20 uW", "40 uW"]}
QUICK_TO_COMPILE = {"XLA_FLAGS": "--xla_backend_optimization_level=0", "OMP_NUM_THREADS": "1"}
"""The environment of the processes that tests start."""


def command(capsys, folder, *arguments):
    """The JSON that `counterlight sweep` prints for the small bench, which must be strict JSON."""
    sets = [f"--set={key}={json.dumps(value)}" for key, value in SMALL.items()]
    main(["sweep", "paper", *sets, *arguments, "--out", str(folder), "--json"])
    return json.loads(capsys.readouterr().out, parse_constant=int)


def assert_same_points(found, expected):
    """Every number but the time agrees to single precision, whatever the order of the grid."""
    found = found.sel({key: expected[key] for key in expected.error.dims})
    assert (found.error == "").all()
    for name in expected.data_vars.keys() - {
        "seconds",
        "error",
        "fingerprint",
        "status",
        "diagnosis",
    }:
        wanted = expected[name]
        np.testing.assert_allclose(
            found[name].transpose(*wanted.dims),
            wanted,
            atol=1e-3 * float(abs(wanted).max()),
            err_msg=name,
        )
