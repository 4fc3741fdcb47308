"""Listed trains for the tests, as the dictionaries that their files would hold."""


def space(millimetres):
    return {"kind": "space", "distance": f"{millimetres} mm"}


def listed(*tables, **sections):
    return {"train": list(tables), **sections}


INPUT = {"kind": "input", "name": "input", "pixels": 4, "pitch": "150 um", "power": "20 uW"}
MASK = {"kind": "phase_modulator", "name": "mask1", "pixels": 5, "pitch": "120 um"}
CELL = {"kind": "cell", "name": "cell1", "optical_depth": 4, "length": "3 mm"}
OUTPUT = {"kind": "detectors", "name": "output", "size": "120 um", "spacing": "300 um"}
STOP = {"kind": "rectangular_stop", "name": "stop", "width": "0.8 mm"}

SMALL = listed(
    INPUT, space(60), MASK, space(60), STOP, space(20), CELL, space(40),
    MASK | {"name": "mask2", "pixels": 6}, space(80), OUTPUT,
    training={"dataset": "xor"},
)  # fmt: skip

OTHER = listed(
    INPUT | {"pixels": 10, "pitch": "100 um", "beam_radius": "1.5 mm"},
    space(40),
    {"kind": "amplitude_modulator", "name": "veil", "pixels": 10, "pitch": "110 um"},
    space(70),
    {"kind": "cylindrical_lens", "focal_length": "400 mm", "direction": "y"},
    MASK | {"pixels": 14, "pitch": "100 um"},
    space(80),
    STOP | {"width": "1.4 mm"},
    {"kind": "relay", "focal_length": "100 mm", "stop": "0.7 mm"},
    {"kind": "amplifier", "name": "gain", "gain": 3, "emission": 0},
    CELL | {"optical_depth": 3},
    space(30),
    MASK | {"name": "mask2", "pixels": 14, "pitch": "100 um"},
    {"kind": "fourier_lens", "focal_length": "200 mm"},
    {"kind": "homodyne_fibres", "name": "output", "size": "60 um", "spacing": "220 um"},
    training={"dataset": "digits"},
)
