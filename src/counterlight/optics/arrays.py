"""Array helpers that let each piece of physics be written once.

Code runs in NumPy, in double precision and with nothing to compile, while its values are plain
numbers. The same lines run in JAX as soon as one value is a JAX array or a tracer.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import equinox as eqx
import jax
import jax.core
import jax.numpy as jnp
import jax.scipy.special
import numpy as np
import opt_einsum
import scipy.special

from counterlight.errors import SamplingError

type Values = Any
"""A NumPy or JAX array."""

type Array = Any
"""A NumPy or JAX array, in a shape such as `Complex[Array, "frame y x"]`. jaxtyping checks its type
and shape, but no static type fits both libraries."""

type Scalar = Any
"""A Python number, or a NumPy or JAX array of shape ()."""


_PLAIN = {float, int, np.float64, np.ndarray}


def namespace(*trees: Any) -> Any:
    """Return `jax.numpy` if any leaf is a JAX array, and `numpy` otherwise."""
    if all(type(tree) in _PLAIN for tree in trees):
        return np
    return jnp if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(trees)) else np


def contract(subscripts: str, *operands: Values) -> Values:
    """Einstein sum in the cheapest order, at full precision (GPUs default to TF32)."""
    if namespace(*operands) is np:
        order = _cheapest_order(subscripts, *map(np.shape, operands))
        return np.einsum(subscripts, *operands, optimize=order)
    return jnp.einsum(subscripts, *operands, optimize="optimal", precision="highest")


@lru_cache(maxsize=1024)
def _cheapest_order(subscripts: str, *shapes: tuple[int, ...]) -> list:
    return ["einsum_path", *opt_einsum.contract_path(subscripts, *shapes, shapes=True)[0]]


def matmul(left: Values, right: Values) -> Values:
    """Matrix product at full precision."""
    if namespace(left, right) is np:
        return left @ right
    return jnp.matmul(left, right, precision="highest")


def is_traced(*trees: Any) -> bool:
    """Whether any leaf is a tracer, whose value is not known while a program is being built."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def is_silent(seed: Scalar) -> bool:
    """Whether a seed is known to be zero, so that its noise need not be worked out."""
    return namespace(seed) is np and not seed


def seeded_normal(seed: Scalar, shape: tuple[int, ...], stream: int = 0) -> Values:
    """Standard normal numbers that the real number `seed` fixes. They are all zero if it is."""
    bits = jax.lax.bitcast_convert_type(jnp.asarray(seed, np.float32), np.uint32)
    key = jax.random.fold_in(jax.random.key(bits), stream)
    return jax.random.normal(key, shape, np.float32) * (seed != 0)


def known_values[Tree](tree: Tree) -> Tree:
    """With each JAX leaf as NumPy, if its value is known, as it is under `grad` but not `jit`."""

    def convert(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array):
            return leaf
        leaf = jax.lax.stop_gradient(leaf) if is_traced(leaf) else leaf
        if is_traced(leaf):
            return leaf
        return np.asarray(leaf) if np.ndim(leaf) else np.asarray(leaf).item()

    return jax.tree.map(convert, tree)


def refuse_if[Tree](wrong: Values, tree: Tree, message: str, kind: type = SamplingError) -> Tree:
    """Return `tree` unless any of `wrong` is true. If that is traced, refuse as it runs."""
    if is_traced(wrong):
        return eqx.error_if(tree, wrong, message)
    if np.any(wrong):
        raise kind(message)
    return tree


def squared_modulus(values: Values) -> Values:
    """Return |values|², with a finite gradient at zero."""
    return values.real**2 + values.imag**2


def relative_error(found: Values, reference: Values) -> Scalar:
    """The RMS of the difference over the RMS of `reference`. It has no gradient."""
    xp = namespace(found, reference)
    if xp is not np:
        found, reference = jax.lax.stop_gradient((found, reference))
    size = xp.linalg.norm(reference)
    return xp.linalg.norm(found - reference) / xp.where(size > 0, size, 1)


def erfc(values: Values) -> Values:
    return (scipy.special if namespace(values) is np else jax.scipy.special).erfc(values)


def straight_through(smooth: Values, stepped: Values) -> Values:
    """Return the value of `stepped` with the gradient of `smooth`."""
    if namespace(smooth, stepped) is np:
        return stepped
    return jax.lax.stop_gradient(stepped) + (smooth - jax.lax.stop_gradient(smooth))


def quantise(values: Values, step: Scalar) -> Values:
    """Round to multiples of `step`. The gradient passes straight through."""
    return straight_through(values, namespace(values, step).round(values / step) * step)


def settled(values: Values) -> Values:
    """The same values, which XLA then works out in a loop of their own.

    That is quicker where it would repeat the work for each reading of a table, or make one long
    chain of roots and exponentials in which each waits for the last.
    """
    return values if namespace(values) is np else jax.lax.optimization_barrier(values)


def cosine_and_sine(angles: Values) -> tuple[Values, Values]:
    """Both, of angles of up to some tens of radians, to the precision of their own type.

    On a CPU, XLA takes sines one at a time. In single precision, a series is ten times as quick.
    """
    xp = namespace(angles)
    if xp is np or angles.dtype != np.float32:
        return xp.cos(angles), xp.sin(angles)
    half_turns = xp.round(angles / np.pi)
    rest, sign = angles - np.pi * half_turns, 1 - 2 * (half_turns - 2 * xp.floor(half_turns / 2))
    cosine = sine = 1.0
    for order in range(12, 0, -2):
        cosine = 1 - cosine * rest**2 * (1 / (order * (order - 1)))
        sine = 1 - sine * rest**2 * (1 / (order * (order + 1)))
    return sign * cosine, sign * rest * sine


def interpolate(table: Values, place: Values) -> Values:
    """Read equally spaced tables at fractional indices, with one gather and no search.

    `table` ends in the index, and its other axes broadcast against the last ones of `place`.
    """
    xp, size = namespace(table, place), table.shape[-1]
    index = xp.clip(xp.floor(place), 0, size - 2)
    pairs = namespace(table).stack([table[..., :-1], table[..., 1:]], axis=-1).reshape(-1, 2)
    starts = np.arange(0, len(pairs), size - 1).reshape(table.shape[:-1])
    ends = xp.asarray(pairs)[starts + index.astype(int)]
    return ends[..., 0] + (place - index) * (ends[..., 1] - ends[..., 0])


def scan(step: Callable[[Any, Any], Any], carry: Any, items: Any, reverse: bool, xp: Any) -> Any:
    """Run `jax.lax.scan`, or the same loop in Python when `xp` is NumPy.

    For gradients, only each step's carry is stored, and the rest is computed again.
    """
    if xp is not np:
        return jax.lax.scan(jax.checkpoint(step, prevent_cse=False), carry, items, reverse=reverse)
    order = slice(None, None, -1 if reverse else 1)
    outputs = []
    for index in range(len(jax.tree.leaves(items)[0]))[order]:
        carry, output = step(carry, jax.tree.map(lambda leaf, i=index: leaf[i], items))
        outputs.append(output)
    return carry, stack(outputs[order])


def unless(skip: Values, function: Callable[[Values], Values], values: Values) -> Values:
    """`function(values)`, or `values` as they are if `skip`, which may be traced."""
    if namespace(skip) is np:
        return values if skip else function(values)
    return jax.lax.cond(skip, lambda values: values, lambda values: function(values), values)


def stack[Tree](trees: list[Tree]) -> Tree:
    """Stack equally shaped trees along a new leading axis."""
    xp = namespace(trees)
    return jax.tree.map(lambda *leaves: xp.stack(leaves), *trees)


def cast[Tree](tree: Tree, dtype: Any) -> Tree:
    """Give every complex leaf the complex `dtype`, and every real leaf the same precision."""
    targets = {"c": np.dtype(dtype), "f": np.finfo(dtype).dtype}

    def convert(leaf: Any) -> Any:
        array = namespace(leaf).asarray(leaf)
        target = targets.get(array.dtype.kind, array.dtype)
        if isinstance(array, jax.Array):
            target = jax.dtypes.canonicalize_dtype(target)
        return array.astype(target)

    return jax.tree.map(convert, tree)
