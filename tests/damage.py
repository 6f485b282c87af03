"""Ways to spoil a saved file."""

from pathlib import Path

import numpy as np

FORMAT_1 = Path(__file__).parent / "format_1"


def damaged_copies(content, flips):
    """Missing (None), empty, cut in half, and with one bit flipped at so many seeded places."""
    yield from (None, b"", content[: len(content) // 2])
    generator = np.random.default_rng(0)
    for _ in range(flips if content else 0):
        flipped = bytearray(content)
        flipped[generator.integers(len(content))] ^= 1 << generator.integers(8)
        yield bytes(flipped)
