"""Array types, and the nested dictionaries of arrays in which all state is kept."""

from collections.abc import Mapping
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Tree: TypeAlias = dict[str, Any]
"""Maps names to arrays or to further trees. A name holds no slash."""

_ALIGNMENT = 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """JAX reads an aligned array where it lies, and copies any other. Memory is taken only as
    the array is written."""
    size = prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + _ALIGNMENT, np.uint8)
    skip = -padded.ctypes.data % _ALIGNMENT
    aligned: Array = padded[skip : skip + size].view(dtype)
    return aligned.reshape(shape)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Array]:
    """Name each array by its path. A record array gives one view per field."""
    flat: dict[str, Array] = {}
    for name, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{name}/")
        elif (array := np.asarray(value)).dtype.names:
            flat |= {f"{prefix}{name}/{field}": array[field] for field in array.dtype.names}
        else:
            flat[prefix + name] = array
    return flat


def unflatten(flat: Mapping[str, Array]) -> Tree:
    tree: Tree = {}
    for path, array in flat.items():
        *parents, name = path.split("/")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = array
    return tree


def copy_tree(tree: Mapping[str, Any]) -> Tree:
    return unflatten({path: array.copy() for path, array in flatten(tree).items()})


def fill_tree(target: Mapping[str, Any], source: Mapping[str, Any]) -> None:
    """Overwrite every array of `target`, in place, with its namesake in `source`."""
    values = flatten(source)
    for path, array in flatten(target).items():
        array[...] = values[path]
