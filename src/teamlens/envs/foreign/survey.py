"""Learns what an environment is like from a short trial with random actions."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
import psutil
from gymnasium.spaces import Box

from teamlens.core.batch import empty_batch, empty_decision
from teamlens.core.errors import TeamlensError
from teamlens.core.seating import role_of
from teamlens.core.spec import Agent, Spec
from teamlens.core.translation import Translator
from teamlens.envs.foreign import chance
from teamlens.envs.foreign.faults import fault, moment
from teamlens.envs.foreign.games import Game, Name
from teamlens.envs.foreign.maker import Maker
from teamlens.envs.foreign.reading import checked_reward, checked_state, enter_observation
from teamlens.envs.foreign.spaces import Forms, outer_bounds, read_spaces

_EPISODES, _STEPS, _SECONDS = 24, 1000, 0.6
_COMPARING_SECONDS = 0.1
_LIMIT_NAMES = ("max_cycles", "max_steps", "max_episode_steps", "_max_episode_steps")
_STOCK_PACKAGES = ("pettingzoo.", "gymnasium.")


@dataclass
class Survey:
    api: str
    takes_turns: bool
    home: str
    """The module of the innermost environment."""
    is_unaltered: bool
    """No wrappers but PettingZoo's and Gymnasium's own are around it."""
    attributes: dict[str, Any]
    stated_limit: int | None
    state_size: int
    instance_bytes: int
    forms: dict[str, Forms] = field(default_factory=dict)
    bounds: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    open_seats: bool = False
    crowds: Counter[str] = field(default_factory=Counter)
    """By role: the most agents that were in play at once."""
    lengths: list[int] = field(default_factory=list)
    """Of the episodes that ended."""
    returns: list[Mapping[str, float]] = field(default_factory=list)
    payments: list[Mapping[str, float]] = field(default_factory=list)
    """The rewards by episode, and by step."""
    integer_names: bool = False
    step_seconds: float = 0.0
    uses_global_chance: bool = False
    repeats_when_reused: bool = True
    repeats_when_fresh: bool = True
    seeds_itself: bool = False
    """It ignores the seed, and every new instance plays the same episodes."""


def survey(maker: Maker, is_exact: bool, note: Callable[[str], None]) -> Survey:
    """`note` is told where the trial has got to, in case it never returns."""
    trial = _Trial(maker, is_exact, note)
    try:
        with chance.OwnChance(0).in_place():
            return trial.run()
    except Exception as error:
        raise fault(error, trial.where) from error


class _Trial:
    def __init__(self, maker: Maker, is_exact: bool, note: Callable[[str], None]) -> None:
        self._maker, self._is_exact, self._note = maker, is_exact, note
        self._is_counting = True
        self._seats: dict[str, _Seat] = {}
        self._busy, self._steps = 0.0, 0
        self._at("in its constructor")

    def run(self) -> Survey:
        game = self._maker.make()
        self._found = found = _first_impression(game)
        declared = game.possible_agents()
        for agent in declared:
            self._seat(game, agent)
        digests = self._explore(game)
        found.step_seconds = self._busy / max(self._steps, 1)
        found.open_seats = set(found.forms) != set(map(str, declared))
        found.integer_names = not found.open_seats and all(isinstance(a, int) for a in declared)
        self._is_counting = False
        found.repeats_when_reused = self._repeats(game, digests, 0)
        before = psutil.Process().memory_info().rss
        second = self._another()
        found.repeats_when_fresh = self._repeats(second, digests, 0)
        found.instance_bytes = max(0, psutil.Process().memory_info().rss - before)
        for each in (game, second):
            each.close()
        if found.repeats_when_fresh and not found.repeats_when_reused:
            third = self._another()
            found.seeds_itself = self._repeats(third, digests, 1)
            third.close()
        return found

    def _explore(self, game: Game) -> list[bytes]:
        """Returns the digests of the first episode's first steps."""
        digests, began = list[bytes](), perf_counter()
        for seed in range(_EPISODES):
            for digest in self._play(game, seed, seed):
                if seed == 0 and (len(digests) < 2 or perf_counter() < began + _COMPARING_SECONDS):
                    digests.append(digest)
                if self._steps > _STEPS or (self._steps > 2 and perf_counter() > began + _SECONDS):
                    return digests
        return digests

    def _another(self) -> Game:
        self._at("in its constructor")
        return self._maker.make()

    def _repeats(self, game: Game, digests: list[bytes], seed: int) -> bool:
        return all(a == b for a, b in zip(digests, self._play(game, seed, 0), strict=False))

    def _play(self, game: Game, seed: int, action_seed: int) -> Iterator[bytes]:
        """Yields a digest of what was seen and paid, after each step."""
        found, own_chance = self._found, chance.OwnChance(seed)
        generator, untouched = np.random.default_rng(action_seed), own_chance.states
        self._at("in reset()")
        with own_chance.in_place():
            game.begin(seed)
        returns, step, playing = Counter[str](), 0, None
        found.returns += [returns] * self._is_counting
        while game.playing:
            found.crowds |= Counter(map(role_of, game.playing))
            self._at(moment(step, list(map(str, game.acting))))
            seats = {agent: self._seat(game, agent) for agent in game.acting}
            with own_chance.in_place():
                if playing != game.playing:
                    playing = self._check_state(game)
                began = perf_counter()
                for agent, seat in seats.items():
                    seat.look(game, agent)
                looked = perf_counter()
                actions = {agent: seat.random_action(generator) for agent, seat in seats.items()}
                chosen = perf_counter()
                rewards = game.step(actions).rewards
                self._busy += perf_counter() - chosen + looked - began
            paid = {str(agent): checked_reward(agent, each) for agent, each in rewards.items()}
            returns.update(paid)
            found.payments += [paid] * self._is_counting
            found.uses_global_chance |= not chance.are_same(untouched, own_chance.states)
            step, self._steps = step + 1, self._steps + 1
            seen = b"".join(seat.seen() for seat in seats.values())
            yield hashlib.sha1(seen + str([*paid.values()]).encode()).digest()
        found.lengths += [step] * self._is_counting

    def _check_state(self, game: Game) -> list[Name]:
        """Returns who is in play: a state that breaks mostly does so when that changes."""
        try:
            if self._found.state_size:
                checked_state(game, self._found.state_size)
        except TeamlensError:  # many declare a state that they cannot give
            self._found.state_size = 0
        return game.playing

    def _seat(self, game: Game, agent: Name) -> "_Seat":
        name = str(agent)
        if name not in self._seats:
            observation, action = game.spaces(agent)
            try:
                forms = self._found.forms[name] = read_spaces(observation, action, self._is_exact)
            except TeamlensError as error:
                raise TeamlensError(f"for {name}, {error}") from None
            self._found.bounds[name] = outer_bounds(observation, forms)
            self._seats[name] = _Seat(name, forms)
        return self._seats[name]

    def _at(self, where: str) -> None:
        self.where = where
        self._note(where)


class _Seat:
    """A batch for one agent alone, with its images at a token size."""

    def __init__(self, name: str, forms: Forms) -> None:
        image_shape = (sum(field.channels for field in forms.images), 8, 8)
        agent = Agent(name=name, team="", role="", image_shape=image_shape, **forms._asdict())
        self._spec = spec = Spec(agents=(agent,), time_limit=1)
        self._translator, self._batch = Translator(spec, 0), empty_batch(spec, 1)
        self._decision, self._edges, self._spans = (
            empty_decision(spec, 1),
            spec.head_edges,
            spec.spans[0],
        )

    def look(self, game: Game, agent: Name) -> None:
        enter_observation(self._translator, game, agent, self._batch, (0, 0), acts=True)

    def seen(self) -> bytes:
        return self._batch.observations.tobytes() + self._batch.images.tobytes()

    def random_action(self, generator: np.random.Generator) -> Any:
        legal = np.split(self._batch.legal[0, 0], self._edges[1:-1])
        choices = np.array([(each * generator.random(len(each))).argmax() for each in legal])
        return self._translator.action(choices, generator.uniform(*self._spans.T))


def _first_impression(game: Game) -> Survey:
    layers = list(_layers(game.env))
    innermost = getattr(game.env, "unwrapped", game.env)
    attributes: dict[str, Any] = {}
    for layer in (
        *layers,
        innermost,
        *(getattr(innermost, part, None) for part in ("env", "scenario")),
    ):
        plain = ({**vars(type(layer))} | getattr(layer, "__dict__", {})).items()
        attributes = {k: v for k, v in plain if isinstance(v, int | float | str)} | attributes
    limits = [attributes[name] for name in _LIMIT_NAMES if isinstance(attributes.get(name), int)]
    state = getattr(game.env, "state_space", None)
    has_state = isinstance(state, Box) and not read_spaces(state, Box(0, 1)).images
    return Survey(
        api=game.api,
        takes_turns=game.takes_turns,
        home=type(innermost).__module__,
        is_unaltered=all(
            each is innermost or type(each).__module__.startswith(_STOCK_PACKAGES)
            for each in layers
        ),
        attributes=attributes,
        stated_limit=min((each for each in limits if each > 0), default=None),
        state_size=int(np.prod(state.shape)) if has_state and state else 0,
        instance_bytes=0,
    )


def _layers(env: Any) -> Iterator[Any]:
    innermost = getattr(env, "unwrapped", env)
    while env is not None:
        yield env
        parts: Mapping[str, Any] = {} if env is innermost else vars(env)
        env = parts.get("aec_env", parts.get("env"))
