"""Complex fields as real arrays indexed [..., x, real or imaginary, y].

On a CPU, real matrix products are twice as fast as complex ones. In this layout each axis's
complex matrix is one real product, with no copying between them.
"""

import equinox as eqx
import numpy as np

from counterlight.optics.arrays import Values, matmul, namespace, settled

_ONE_PRODUCT = 96
"""From so many rows, one product for all frames is quicker than one for each, copies included."""

_FOLDED = 48
"""From so many samples, the even and the odd part are quicker apart, in half the arithmetic."""


def pack(values: Values) -> Values:
    """From complex values indexed [..., x, y]."""
    return namespace(values).stack([values.real, values.imag], axis=-2)


def unpack(planar: Values) -> Values:
    return planar[..., 0, :] + 1j * planar[..., 1, :]


def folded(values: Values) -> Values:
    """With the far half of the last axis reversed, or put back. Mirror images then line up."""
    half = values.shape[-1] // 2
    near, far = values[..., :half], values[..., half:]
    return namespace(values).concatenate([near, far[..., ::-1]], axis=-1)


def is_worth_folding(size: int) -> bool:
    """Whether a field of so many samples diffracts sooner as its even and its odd part."""
    return size >= _FOLDED and size % 2 == 0


def irradiance(planar: Values) -> Values:
    """Indexed [..., x, y]."""
    return planar[..., 0, :] ** 2 + planar[..., 1, :] ** 2


def multiply(planar: Values, factor: Values) -> Values:
    """Multiply by a real or complex scalar, or by an array indexed [..., x, y]."""
    xp = namespace(planar, factor)
    factor = factor[..., None, :] if factor.ndim else factor
    if not xp.iscomplexobj(factor):
        return planar * factor
    turned = xp.stack([-planar[..., 1, :], planar[..., 0, :]], axis=-2)
    return planar * factor.real + turned * factor.imag


class Filter(eqx.Module):
    """A matrix along each axis: real ones for irradiances, or complex ones for planar fields.

    Both must be the same when their axis is mirrored. A complex `along_y` that is twice as wide as
    it is high is one block of a banded matrix. A long square one is kept as two of half the size,
    for the field's even part and for its odd part.

    Attributes:
        takes_folded: Whether values come and go `folded`. XLA is slow to reverse an axis, so a
            march through many slices does it once.
    """

    along_y: Values
    along_x: Values
    takes_folded: bool = eqx.field(static=True)

    @classmethod
    def of(cls, along_y: Values, along_x: Values, takes_folded: bool) -> "Filter":
        xp = namespace(along_y, along_x)
        if not xp.iscomplexobj(along_y):
            return cls(
                folded(folded(along_y).T) if takes_folded else along_y.T, along_x, takes_folded
            )
        turn = xp.asarray([[0, -1], [1, 0]])

        def real(matrix: Values) -> Values:
            return (xp.kron(xp.eye(2), matrix.real) + xp.kron(turn, matrix.imag)).T

        size, half = along_y.shape[1], len(along_y) // 2
        if size == len(along_y) and is_worth_folding(size):
            near, far = along_y[:half, :half] / 2, along_y[:half, : half - 1 : -1] / 2
            rows = xp.stack([real(near + far), real(near - far)])
        else:
            rows = real(along_y)
        columns = xp.kron(along_x.real, xp.eye(2)) + xp.kron(along_x.imag, turn)
        return cls(rows, columns, takes_folded)

    def __call__(self, values: Values) -> Values:
        xp = namespace(self, values)
        if self.along_y.ndim == 3:
            rows = self._by_halves(values if self.takes_folded else folded(values))
            rows = rows if self.takes_folded else folded(rows)
        elif len(self.along_y) == self.along_y.shape[1]:
            rows = matmul(values.reshape(-1, len(self.along_y)), self.along_y)
        else:
            rows = self._by_blocks(values.reshape(-1, *values.shape[-2:]))
        frames = rows.reshape(-1, len(self.along_x), values.shape[-1])
        if xp is not np and len(self.along_x) >= _ONE_PRODUCT:
            side_by_side = frames.swapaxes(0, 1).reshape(len(self.along_x), -1)
            spread = matmul(self.along_x, side_by_side).reshape(len(self.along_x), len(frames), -1)
            return spread.swapaxes(0, 1).reshape(values.shape)
        each = xp.broadcast_to(self.along_x, (len(frames), *self.along_x.shape))
        return matmul(each, frames).reshape(values.shape)

    def _by_halves(self, values: Values) -> Values:
        half = values.shape[-1] // 2
        near, far = values[..., :half], values[..., half:]
        even, odd = (
            matmul(settled(part).reshape(-1, 2 * half), matrix).reshape(part.shape)
            for part, matrix in zip((near + far, near - far), self.along_y, strict=True)
        )
        return namespace(even).concatenate([even + odd, even - odd], axis=-1)

    def _by_blocks(self, rows: Values) -> Values:
        """Each block of y comes from itself and half a block on either side."""
        xp, size, block = namespace(self, rows), rows.shape[-1], self.along_y.shape[1] // 2
        padded = xp.pad(rows, [(0, 0), (0, 0), (block // 2, block // 2 + -size % block)])
        blocks = padded.reshape(len(rows), 2, -1, block).swapaxes(1, 2)
        windows = xp.concatenate([blocks[:, :-1], blocks[:, 1:]], axis=-1)
        spread = matmul(windows.reshape(-1, 4 * block), self.along_y)
        spread = spread.reshape(len(rows), -1, 2, block).swapaxes(1, 2)
        return spread.reshape(len(rows), 2, -1)[..., :size]
