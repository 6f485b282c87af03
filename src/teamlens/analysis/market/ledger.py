"""One trader's books, bar by bar."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.batch import NO_EPISODE
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.envs.market.env import Market
from teamlens.envs.market.observation import TREND, VOLATILITY_RATIO
from teamlens.envs.market.world import BEAR, BULL, CALM, TURBULENT
from teamlens.runs.playing import decisions, efficient_lanes
from teamlens.runs.recipes import EnvRecipe

_CLEAR_TREND, _HIGH_VOLATILITY = 0.75, 0.3


class Ledger(NamedTuple):
    """One row for each bar, episode after episode."""

    episode: Array
    returns: Array
    """After costs."""
    market: Array
    """The asset's own. An episode's first counts from the open, as nobody was in before."""
    exposure: Array
    traded: Array
    position: Array
    regime: Array
    seen: Array
    """The observation before the bar, if it was asked for."""
    crowd: Array
    """By group of scripted traders: the growth of their mean log equity."""

    def select(self, rows: Array) -> "Ledger":
        return Ledger(*(column[rows] for column in self))

    def split(self, parts: int) -> list["Ledger"]:
        return [Ledger(*own) for own in zip(*(np.split(each, parts) for each in self), strict=True)]


def keep_books(
    recipe: EnvRecipe,
    policy: PolicyMaker,
    episodes: Episodes,
    seat: int,
    stress: str | None = None,
    with_seen: bool = False,
) -> Ledger:
    lanes, parts = efficient_lanes(recipe), []
    # With a lane for each episode, a finished one's last state stays there to be read.
    for skip in range(0, len(episodes), lanes):
        some = episodes.part(skip, min(lanes, len(episodes) - skip))
        parts.append(_play(recipe, policy, some, seat, stress, with_seen))
    return Ledger(*map(np.concatenate, zip(*parts, strict=True)))


def _play(
    recipe: EnvRecipe,
    policy: PolicyMaker,
    episodes: Episodes,
    seat: int,
    stress: str | None,
    with_seen: bool,
) -> Ledger:
    with closing(recipe.build(len(episodes))) as env:
        market = env.unwrapped
        assert isinstance(market, Market)
        market.impose(stress or market.settings.stress)
        batch, worlds, steps = market.batch, market.worlds, []
        columns = len(market.spec.features) if with_seen else VOLATILITY_RATIO + 1
        seen = batch.observations[:, seat, :columns]
        sizes = [size for size in market.settings.crowd.values() if size]
        crowd, groups = worlds.accounts["equity"][:, market.rules.traders :], np.cumsum([0, *sizes])
        for decision in decisions(env, policy(env), episodes):
            before = batch.episode.copy(), worlds.statuses["regime"].copy(), seen.copy()
            env.step(decision)
            logs = np.add.reduceat(np.log(crowd), groups[:-1], axis=1) / sizes if sizes else crowd
            steps.append((*before, worlds.statuses.copy(), worlds.accounts[:, seat].copy(), logs))
    episode, regime, observed, status, account, logs = (
        np.stack(each, axis=1) for each in zip(*steps, strict=True)
    )
    market_growth = _growth(status["price"])
    market_growth[:, 0] /= status["opening"][:, 0]
    ledger = Ledger(
        episode,
        _growth(account["equity"]) - 1,
        market_growth - 1,
        account["exposure"],
        account["traded"],
        account["position"],
        regime if market.rules.has_regimes else _apparent_regimes(observed),
        observed if with_seen else observed[..., :0],
        np.diff(logs, axis=1, prepend=0),
    )
    return ledger.select(episode != NO_EPISODE)


def _growth(levels: Array) -> Array:
    before = np.c_[np.ones(len(levels)), levels[:, :-1]]
    growth: Array = np.divide(levels, before, out=np.ones_like(before), where=before > 0)
    return growth


def _apparent_regimes(seen: Array) -> Array:
    """From the indicators before the bar. Labels in hindsight would sort bars by their returns."""
    trend, is_rough = seen[..., TREND], seen[..., VOLATILITY_RATIO] > _HIGH_VOLATILITY
    signs = [is_rough, trend > _CLEAR_TREND, trend < -_CLEAR_TREND]
    return np.select(signs, [TURBULENT, BULL, BEAR], CALM)
