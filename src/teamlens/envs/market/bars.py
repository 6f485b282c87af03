"""Where the next bar comes from: a simulation or a record, under a regime and a stress."""

import math

from teamlens.core.arrays import Array
from teamlens.core.kernels import Record, inlined, prefetch, unsigned
from teamlens.core.streams import Key, branch, uniform
from teamlens.envs.market.world import (
    CALM,
    NORMAL_BITS,
    OVERNIGHT_SHARE,
    REGIME_BARS,
    REGIME_DRIFTS,
    REGIME_SCALES,
    REGIMES,
    SIGNAL_MEMORY,
    Rules,
    Tape,
)

_VOLATILITY_MEMORY, _LEVERAGE = 0.97, -0.5
"""Volatility tends to rise as prices fall."""
_WORST_RETURN = -0.95


@inlined
def draw_hidden_state(status: Record, rules: Rules, key: Key) -> None:
    bits = branch(key, 0)
    status.log_volatility = rules.vol_of_vol * _normal(rules, bits, 0)
    status.signal = _normal(rules, bits, 1)
    status.regime = int(len(REGIMES) * uniform(key, 1)) if rules.has_regimes else CALM


@inlined
def next_bar(
    status: Record, rules: Rules, tape: Tape, shock: float, key: Key
) -> tuple[float, float, float]:
    """The growth up to the open and from there to the close, and the volume."""
    if len(tape.bars):
        status.bar += 1
        prefetch(tape.bars, status.bar + 2)
        bar = tape.bars[status.bar]
        gap, session, volume, drift, unit = bar.gap, bar.session, bar.volume, 0.0, bar.deviation
    else:
        gap, session, volume = _simulate(status, rules, branch(key, 0))
        drift, unit = rules.drift, rules.deviation
    regime, phase = unsigned(status.regime), unsigned(status.phase)
    scale = REGIME_SCALES[regime] * rules.stress_scales[phase]
    drift += unit * (REGIME_DRIFTS[regime] + rules.stress_drifts[phase])
    status.phase = status.phase + 1 if status.phase + 1 < len(rules.stress_drifts) else 0
    _shift_regime(status, rules, uniform(key, 1))
    opening = max(scale * gap + unit * shock, min(gap, _WORST_RETURN))
    closing = max(scale * session + drift, min(session, _WORST_RETURN))
    return 1 + opening, 1 + closing, scale * volume


@inlined
def _simulate(status: Record, rules: Rules, bits: Key) -> tuple[float, float, float]:
    level = math.exp(status.log_volatility - rules.vol_of_vol**2)
    surprise = _normal(rules, bits, 0)
    move = rules.signal * status.signal + math.sqrt(1 - rules.signal**2) * surprise
    gap = rules.deviation * level * math.sqrt(OVERNIGHT_SHARE) * _normal(rules, bits, 1)
    session = rules.deviation * level * math.sqrt(1 - OVERNIGHT_SHARE) * move
    jolt = _LEVERAGE * surprise + math.sqrt(1 - _LEVERAGE**2) * _normal(rules, bits, 2)
    status.log_volatility = _revert(
        status.log_volatility, _VOLATILITY_MEMORY, rules.vol_of_vol * jolt
    )
    status.signal = _revert(status.signal, SIGNAL_MEMORY, _normal(rules, bits, 3))
    return max(gap, _WORST_RETURN), max(session, _WORST_RETURN), level * (0.6 + 0.5 * abs(move))


@inlined
def _shift_regime(status: Record, rules: Rules, chance: float) -> None:
    """A regime that the adversary chose ends like any other."""
    if chance < 1 / REGIME_BARS:
        other = int(1 + (len(REGIMES) - 1) * chance * REGIME_BARS)
        status.regime = (status.regime + other) % len(REGIMES) if rules.has_regimes else CALM


@inlined
def _revert(value: float, memory: float, jolt: float) -> float:
    return memory * value + math.sqrt(1 - memory**2) * jolt


@inlined
def _normal(rules: Rules, bits: Key, number: int) -> float:
    normals: Array = rules.normals
    return float(normals[bits >> Key(NORMAL_BITS * number) & Key(2**NORMAL_BITS - 1)])
