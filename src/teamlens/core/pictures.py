"""Between an image as an environment gives it, and a batch's planes of bytes."""

import numpy as np
from PIL import Image

from teamlens.core.arrays import Array
from teamlens.core.fields import Field

_LEVELS = 255


def write_planes(field: Field, image: Array, planes: Array) -> bool:
    """False if some values lay outside the field's limits, and were clipped."""
    fits = True
    if image.dtype != np.uint8 or field.dtype != "uint8":
        levels = (image * (_LEVELS / (field.limits[1] or _LEVELS))).round()
        image = levels.clip(0, _LEVELS)
        fits = np.array_equal(image, levels)
    planes[:] = _resized(_channels_first(field, image.astype(np.uint8, copy=False)), planes.shape)
    return fits


def image_from_planes(field: Field, planes: Array) -> Array:
    image = _resized(planes, (len(planes), *field.picture_size))
    if field.dtype != "uint8":
        image = image * ((field.limits[1] or _LEVELS) / _LEVELS)
    return image[0] if field.channel_axis is None else np.moveaxis(image, 0, field.channel_axis)


def _channels_first(field: Field, image: Array) -> Array:
    return image[None] if field.channel_axis is None else np.moveaxis(image, field.channel_axis, 0)


def _resized(planes: Array, shape: tuple[int, ...]) -> Array:
    """Each new pixel is the mean of those that it covers, so small things fade and never vanish."""
    if planes.shape == shape:
        return planes

    def resize(picture: Array) -> Array:
        small = Image.fromarray(picture).resize((shape[2], shape[1]), Image.Resampling.BOX, None, 1)
        return np.asarray(small)

    if len(planes) == 3:
        return resize(planes.transpose(1, 2, 0)).transpose(2, 0, 1)
    return np.stack([resize(plane) for plane in planes])
