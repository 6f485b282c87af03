"""Keeps a copy of large arrays on a GPU, so that only what changes has to travel there."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from teamlens.learners.deep.devices import explaining_a_full_device


class Mirror:
    """`arrays` is a tree of arrays of one length. Without a `device` it is read where it lies."""

    def __init__(self, arrays: Any, device: Any, block: int) -> None:
        """The arrays must still hold zeros. Rows travel `block` at a time, since each further size
        would be compiled anew."""
        self.arrays, self._originals, self._device = arrays, arrays, device
        self._rows = len(jax.tree.leaves(arrays)[0])
        self._block = min(block, self._rows)
        if device is not None:
            with explaining_a_full_device():
                self.arrays = jax.tree.map(self._zeros_like, arrays)

    def refresh(self, start: int, stop: int) -> None:
        """Copy these rows. What `arrays` held before can then no longer be read."""
        if self._device is None:
            return
        for wanted in range(start, stop, self._block):
            first = min(wanted, self._rows - self._block)
            self.arrays = _overwritten(self.arrays, self._block_from(first), first)

    def _zeros_like(self, array: Any) -> jax.Array:
        return jnp.zeros(array.shape, array.dtype, device=self._device).block_until_ready()

    def _block_from(self, first: int) -> Any:
        return jax.tree.map(lambda each: each[first : first + self._block], self._originals)


@partial(jax.jit, donate_argnums=0)
def _overwritten(arrays: Any, rows: Any, first: Any) -> Any:
    write = partial(jax.lax.dynamic_update_slice_in_dim, start_index=first, axis=0)
    return jax.tree.map(write, arrays, rows)
