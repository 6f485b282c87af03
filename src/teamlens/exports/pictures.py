"""From a raw image to planes of levels: `core/pictures`, with Pillow's own rounding."""

from math import ceil

import numpy as np
from PIL import Image

from teamlens.core.arrays import Array
from teamlens.core.fields import Field
from teamlens.exports.graph import Value

_LEVELS = 255.0
_ROWS, _COLUMNS = 2, 3
_FIXED_POINT = 2**24
_BOX, _PROBES = Image.Resampling.BOX, 16


def planes_of(field: Field, image: Value, height: int, width: int) -> Value:
    """Whole numbers as float32, by channel, row and column."""
    if field.dtype != "uint8":
        # NumPy rounds the product to the image's own precision, even where that is float16.
        own = np.dtype(field.dtype if field.dtype.startswith("float") else float)
        wide = np.promote_types(own, np.float32)
        factor = np.array(_LEVELS / (field.limits[1] or _LEVELS), own).astype(wide)
        image = (image.cast(wide) * factor).cast(own).cast(wide).op("Round")
        image = image.cast(np.float32).op("Clip", 0.0, _LEVELS)
    if field.channel_axis is None:
        planes = image.reshape(1, *field.shape)
    else:
        order = np.insert(np.delete([1, 2, 3], field.channel_axis), 0, field.channel_axis + 1)
        planes = image.op("Transpose", perm=[0, *order.tolist()])
    return _resized(planes.cast(np.float32), field, height, width)


def _resized(planes: Value, field: Field, height: int, width: int) -> Value:
    """Pillow shrinks by whole factors first, and then does the rest one axis at a time."""
    rows, columns = field.picture_size
    down, across = rows // height or 1, columns // width or 1
    if down * across > 1:
        planes = _block_means(planes, field, down, across)
    rest = (_COLUMNS, columns / across, width), (_ROWS, rows / down, height)
    is_across_first = _goes_across_first(columns / across, rows / down, width, height)
    for axis, extent, size in rest if is_across_first else rest[::-1]:
        if extent != size:
            first, last = (planes.take(each, axis) for each in _covered(extent, size))
            planes = ((first + last + 1.0) * 0.5).op("Floor")
    return planes


def _block_means(planes: Value, field: Field, down: int, across: int) -> Value:
    """Blocks at the far edges may be smaller."""
    rows, columns = field.picture_size
    heights, widths = (
        np.diff([*range(0, side, block), side]) for side, block in ((rows, down), (columns, across))
    )
    sums = planes.op(
        "Conv",
        np.ones((field.channels, 1, down, across), np.float32),
        group=field.channels,
        strides=[down, across],
        pads=[0, 0, -rows % down, -columns % across],
    )
    counts = np.outer(heights, widths)
    shares = np.floor(np.float32(_FIXED_POINT) / counts.astype(np.float32)) / _FIXED_POINT
    means: Value = (sums.cast(float) + (counts // 2).astype(float)) * shares.astype(float)
    return means.op("Floor").cast(np.float32)


def _goes_across_first(right: float, bottom: float, width: int, height: int) -> bool:
    """Each pass rounds, and their order depends on the sizes and on Pillow's version."""
    rows = ceil(bottom)
    noise = np.random.default_rng(0).integers(256, size=(_PROBES, rows, ceil(right), 3), dtype="u1")
    for probe in map(Image.fromarray, noise):
        narrow = probe.resize((width, rows), _BOX, (0, 0, right, rows))
        in_two = narrow.resize((width, height), _BOX, (0, 0, width, bottom))
        if in_two != probe.resize((width, height), _BOX, (0, 0, right, bottom)):
            return False
    return True


def _covered(extent: float, size: int) -> tuple[Array, Array]:
    """The first and the last old pixel under each new one, which covers at most two."""
    old = ceil(extent)
    probe = Image.fromarray(np.eye(old, dtype=np.float32))
    used = np.asarray(probe.resize((size, old), _BOX, (0, 0, extent, old))) > 0
    return used.argmax(axis=0), old - 1 - used[::-1].argmax(axis=0)
