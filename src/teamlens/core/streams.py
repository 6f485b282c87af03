"""Counter-based randomness: a draw is a pure function of a key and a number.

Keys form a tree (seed, split, episode, then the world or one agent), so no draw depends on how
many lanes run or on what another agent drew. The mixing function is SplitMix64's (Steele, Lea and
Flood, 2014).
"""

import hashlib
import math

import numpy as np

from teamlens.core.kernels import inlined

Key = np.uint64

_GOLDEN_GAMMA = Key(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = Key(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = Key(0x94D049BB133111EB)


def root_key(seed: int, purpose: str) -> Key:
    digest = hashlib.sha256(f"{seed}/{purpose}".encode()).digest()
    return Key(int.from_bytes(digest[:8], "little"))


@inlined
def branch(key: Key, number: int) -> Key:
    bits = key + Key(number + 1) * _GOLDEN_GAMMA
    bits = (bits ^ (bits >> Key(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> Key(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> Key(31))


@inlined
def world_key(episode_key: Key) -> Key:
    return branch(episode_key, 0)


@inlined
def agent_key(episode_key: Key, agent: int) -> Key:
    return branch(episode_key, 1 + agent)


@inlined
def amount_key(episode_key: Key, agent: int) -> Key:
    return branch(episode_key, -2 - agent)


@inlined
def shared_key(episode_key: Key, purpose: int) -> Key:
    """A stream that all agents can see, such as a signal to coordinate on."""
    return branch(branch(episode_key, -1), purpose)


@inlined
def normal(key: Key, number: int) -> float:
    """Draw `number` of the stream `key`, from the standard normal distribution (Box-Muller)."""
    radius = math.sqrt(-2 * math.log(1 - uniform(key, 2 * number)))
    return radius * math.cos(2 * math.pi * uniform(key, 2 * number + 1))


@inlined
def uniform(key: Key, number: int) -> float:
    """Draw `number` of the stream `key`, in [0, 1)."""
    return float(np.int64(branch(key, number) >> Key(11))) * 2.0**-53
