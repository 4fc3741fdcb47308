import numpy as np

WAVELENGTH = 780e-9
K = 2 * np.pi / WAVELENGTH


def error(found, expected):
    """Relative L2 error."""
    found, expected = np.asarray(found), np.asarray(expected)
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def random_complex(shape, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


class Beamlet:
    """exp(a x² + b x + c) along one axis, propagated by completing the square."""

    def __init__(self, waist, centre=0.0, tilt=0.0):
        self.a = -1 / waist**2 + 0j
        self.b = 2 * centre / waist**2 + 1j * K * tilt
        self.c = -(centre**2) / waist**2 + np.log(2 / np.pi / waist**2) / 4

    def travel(self, distance):
        stretch = 1 - 2j * distance * self.a / K
        self.c += 1j * distance * self.b**2 / (2 * K * stretch) - np.log(stretch) / 2
        self.a, self.b = self.a / stretch, self.b / stretch
        return self

    def lens(self, focal_length, centre=0.0):
        curve = -1j * K / (2 * focal_length)
        self.a, self.b, self.c = (
            self.a + curve,
            self.b - 2 * curve * centre,
            self.c + curve * centre**2,
        )
        return self

    def __call__(self, x):
        return np.exp(self.a * x**2 + self.b * x + self.c)


def gaussian(grid, along_y, along_x, power=1e-3):
    y, x = grid.coordinates
    return np.sqrt(power) * along_y(y) * along_x(x)


def moments(field):
    """Centroids and 1/e² radii, each as (y, x)."""
    weights = np.asarray(field.irradiance, float)
    weights = weights / weights.sum()
    centres = [(weights * c).sum() for c in field.grid.coordinates]
    pairs = zip(field.grid.coordinates, centres, strict=True)
    return np.array(centres), np.array(
        [2 * np.sqrt((weights * (c - m) ** 2).sum()) for c, m in pairs]
    )
