"""The range of each physical value that a plan covers."""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from counterlight.errors import SamplingError
from counterlight.optics.arrays import is_traced, namespace
from counterlight.optics.train import Train

_FIX = "Make a new plan, or list trains at the ends of the range in the plan's `covering`."
SLACK = 0.01
"""The share of its size by which a scalar may leave its planned range."""


class Ranges:
    """Scalars may vary between the planned trains' values. Arrays, such as weights, are free."""

    def __init__(self, trains: Sequence[Train]) -> None:
        self.structure = jax.tree.structure(trains[0])
        self.shapes = [np.shape(leaf) for leaf in jax.tree.leaves(trains[0])]
        self.places = [place for place, shape in enumerate(self.shapes) if shape == ()]
        columns = [[leaves[place] for place in self.places] for leaves in map(self._leaves, trains)]
        values = np.real(np.array(columns)).reshape(len(trains), -1)
        slack = SLACK * np.abs(values).max(axis=0)
        self.low, self.high = values.min(axis=0) - slack, values.max(axis=0) + slack

    def checked(self, train: Train) -> Train:
        """Return `train`, or refuse it: now for plain numbers, and as it runs for traced ones."""
        leaves = self._leaves(train)
        for place, low, high in zip(self.places, self.low, self.high, strict=True):
            value = namespace(leaves[place]).real(leaves[place])
            if is_traced(value):
                message = f"{self._name(train, place)} left its planned range. {_FIX}"
                outside = jnp.logical_not((value >= low) & (value <= high))
                leaves[place] = eqx.error_if(leaves[place], outside, message)
            elif not low <= value <= high:
                raise SamplingError(
                    f"{self._name(train, place)} is {value:.6g}, outside its planned range of "
                    f"{low:.6g} to {high:.6g}. {_FIX}"
                )
        return jax.tree.unflatten(self.structure, leaves)

    def _leaves(self, train: Train) -> list:
        leaves, structure = jax.tree.flatten(train)
        if structure != self.structure or list(map(np.shape, leaves)) != self.shapes:
            raise SamplingError(
                "This train has other elements, names or grids than the planned one. "
                "Only its values may change; make a new plan for anything else."
            )
        return leaves

    @staticmethod
    def _name(train: Train, place: int) -> str:
        return "train" + jax.tree_util.keystr(jax.tree.leaves_with_path(train)[place][0])
