"""The default pursuit with Q-learning Assassins, written plainly in Mesa.

It shares no code with `pursuit`, so it is both the peer for speed and an oracle for the rules. It
is handed its maps, and keeps every search that it has made, as `pursuit` does.
"""

from bisect import bisect
from collections import defaultdict, deque

import mesa
from mesa.discrete_space import CellAgent, OrthogonalVonNeumannGrid

STEPS = ((0, 0), (0, -1), (1, 0), (0, 1), (-1, 0))
SIGHT, PANIC, REACH, REPULSION, STAMINA = 4, 2, 3, 4.0, 10


class Terrain:
    def __init__(self, is_open, is_exit, random):
        self.grid = OrthogonalVonNeumannGrid(is_open.T.shape, random=random)
        self.cells = [cell for cell in self.grid.all_cells if is_open.T[cell.coordinate]]
        known = {cell.coordinate: cell for cell in self.cells}
        self.moves = {
            cell: [known.get((x + dx, y + dy), cell) for dx, dy in STEPS]
            for (x, y), cell in known.items()
        }
        self.walls = {cell: tuple(to is cell for to in self.moves[cell][1:]) for cell in self.cells}
        self.to_exit = self._search([cell for cell in self.cells if is_exit.T[cell.coordinate]])
        self.starts = [c for c in self.cells if 2 * self.to_exit[c] >= max(self.to_exit.values())]
        self._searches = {}

    def distances(self, source):
        if source not in self._searches:
            self._searches[source] = self._search([source])
        return self._searches[source]

    def first_step(self, cell, distances):
        return min(range(5), key=lambda move: distances[self.moves[cell][move]])

    def _search(self, sources):
        distances, queue = dict.fromkeys(sources, 0), deque(sources)
        while queue:
            cell = queue.popleft()
            for near in self.moves[cell]:
                if near not in distances:
                    distances[near] = distances[cell] + 1
                    queue.append(near)
        return distances


class Assassin(CellAgent):
    def crowd(self):
        return sum(gap(self.cell, other.cell, max) == 1 for other in self.model.assassins)

    def state(self):
        terrain, samurai = self.model.terrain, self.model.samurai.cell
        distances, lead = (
            terrain.distances(samurai),
            terrain.to_exit[samurai] - terrain.to_exit[self.cell],
        )
        return (
            terrain.first_step(self.cell, distances),
            terrain.first_step(self.cell, terrain.to_exit),
            bisect((1, 2, 3, 4, 5, 7, 10, 15), distances[self.cell]),
            bisect((-2, 1, 3, 6, 12), lead),
        )

    def choose(self):
        values = self.model.table[self.seen]
        explores = self.random.random() < 0.1
        self.action = self.random.randrange(5) if explores else values.index(max(values))

    def learn(self, reward, ended):
        values, self.seen = self.model.table[self.seen], self.state()
        future = 0 if ended else 0.95 * max(self.model.table[self.seen])
        values[self.action] += 0.1 * (reward + future - values[self.action])


class Samurai(CellAgent):
    def potential(self, start, end):
        terrain = self.model.terrain
        total = (terrain.to_exit[end] or -1e5) + 0.2 * sum(terrain.walls[end])
        for assassin in self.model.assassins:
            if terrain.distances(start)[assassin.cell] <= SIGHT:
                distance = terrain.distances(end)[assassin.cell]
                total += REPULSION / distance**2 if distance else 1e7
        return total

    def run(self, turn):
        terrain, here = self.model.terrain, self.cell
        order = [1 + (turn + n) % 4 for n in range(4)]

        def ways(cell, order):
            return [terrain.moves[cell][m] for m in order if terrain.moves[cell][m] is not cell]

        paths = [(here, end) for end in (*ways(here, order), here)]
        taken = [assassin.cell for assassin in self.model.assassins]
        if self.stamina and min(terrain.distances(here)[cell] for cell in taken) <= PANIC:
            for middle in ways(here, order[1:] + order[:1]):
                if terrain.to_exit[middle] and middle not in taken:
                    paths += [(middle, end) for end in ways(middle, order)]
        start, self.cell = min(paths, key=lambda path: round(self.potential(*path), 5))
        self.stamina -= start is not here


def gap(one, other, combine):
    return combine(abs(a - b) for a, b in zip(one.coordinate, other.coordinate, strict=True))


class PlainPursuit(mesa.Model):
    def __init__(self, maps, assassins=3, time_limit=128, rng=0):
        super().__init__(rng=rng)
        self.terrains = [Terrain(*each, self.random) for each in maps]
        self.assassins = [Assassin(self) for _ in range(assassins)]
        self.samurai, self.time_limit = Samurai(self), time_limit
        self.table = defaultdict(lambda: [0.0] * 5)
        self.begin()

    def begin(self):
        self.terrain, self.tick = self.random.choice(self.terrains), 0
        self.samurai.cell = self.random.choice(self.terrain.starts)
        self.samurai.stamina, taken = self.random.randint(0, STAMINA), []
        while len(taken) < len(self.assassins):
            cell = self.random.choice(self.terrain.cells)
            taken += [cell] * (cell not in taken and gap(cell, self.samurai.cell, sum) >= 3)
        for assassin, cell in zip(self.assassins, taken, strict=True):
            assassin.cell = cell
        self.survey()
        for assassin in self.assassins:
            assassin.seen = assassin.state()

    def step(self):
        for assassin in self.assassins:
            assassin.choose()
        outcome, rewards = self.play([self.random.getrandbits(30) for _ in range(len(self.agents))])
        for assassin in self.assassins:
            assassin.learn(sum(rewards) / len(rewards), outcome is not None)
        self.tick += 1
        if outcome or self.tick == self.time_limit:
            self.begin()

    def play(self, lots):
        """One round of the Assassins' actions. Returns the outcome, if any, and the rewards."""
        stopped = self.move_assassins(lots)
        if not self.is_caught():
            self.samurai.run(lots[-1] % 4)
        has_escaped = self.terrain.to_exit[self.samurai.cell] == 0
        outcome = "capture" if self.is_caught() else "escape" if has_escaped else None
        self.survey()
        return outcome, [
            (assassin.cell is self.samurai.cell)
            - 0.001 * (1 + assassin.crowd() + 5 * (assassin in stopped))
            for assassin in self.assassins
        ]

    def is_caught(self):
        return any(assassin.cell is self.samurai.cell for assassin in self.assassins)

    def move_assassins(self, lots):
        wants = {each: self.terrain.moves[each.cell][each.action] for each in self.assassins}
        movers = {
            each: lot
            for each, lot in zip(wants, lots, strict=False)
            if wants[each] is not each.cell
        }
        going = {
            one
            for one in movers
            if not any(wants[two] is wants[one] and movers[two] > movers[one] for two in movers)
            and not any(wants[two] is one.cell and wants[one] is two.cell for two in movers)
        }
        while blocked := {
            one for one in going if any(two.cell is wants[one] for two in wants if two not in going)
        }:
            going -= blocked
        for assassin in going:
            assassin.cell = wants[assassin]
        return [each for each in self.assassins if each.action and each not in going]

    def survey(self):
        here, terrain = self.samurai.cell, self.terrain
        near = [a.cell for a in self.assassins if terrain.distances(here)[a.cell] <= REACH]
        self.cornering = sum(
            end is here or any(terrain.distances(end)[c] < terrain.distances(here)[c] for c in near)
            for end in terrain.moves[here][1:]
        )
