"""`explain` on made-up episodes: with an early cause, or where only length tells the ending."""

import numpy as np

from teamlens.analysis.explain.explanation import explain_snapshots
from teamlens.analysis.explain.landmarks import choose_landmarks, take_snapshots
from teamlens.analysis.findings import mean_part
from teamlens.analysis.play import Play

EPISODES = 200


def episodes_with(early_cause, seed):
    """Without a cause, an episode is won if it lasts: by chance, at 4% a step, to step 24."""
    generator = np.random.default_rng(seed)
    cause = generator.normal(size=EPISODES)
    if early_cause:
        lengths, won = (
            np.full(EPISODES, 24),
            generator.random(EPISODES) < 1 / (1 + np.exp(-2.5 * cause)),
        )
    else:
        lengths = np.minimum(generator.geometric(0.04, EPISODES), 24)
        won = lengths == 24
    agent, episode, step = np.nonzero(
        np.broadcast_to(np.arange(24) < lengths[:, None], (2, EPISODES, 24))
    )
    features = {f"feature_noise_{number}": generator.normal(size=len(step)) for number in range(2)}
    return Play(
        agents=["a", "b"],
        roles=["player"] * 2,
        actions=["0", "1"],
        episodes=EPISODES,
        agent=agent,
        episode=episode,
        step=step,
        action=generator.integers(2, size=len(step)),
        features=features | {"feature_cause": cause[episode] * (step >= 2)},
        outcomes=["lost", "won"],
        outcome=won.astype(int),
    )


def explain(play):
    landmarks = choose_landmarks(play)
    return explain_snapshots(take_snapshots(play, landmarks), play, landmarks)[0]


def _naive_skill(play):
    """Whether an action's count over the whole episode goes with the outcome."""
    counts = play.totals(play.action).sum(axis=0)
    return (
        mean_part("", (counts - counts.mean()) * (play.outcome - play.outcome.mean()), 0).p_value
        <= 0.05
    )


def replicate(early_cause, replications):
    found = naive = 0
    for seed in range(replications):
        play = episodes_with(early_cause, seed)
        result = explain(play)
        detected = result.skill.verdict == "detected"
        found += detected and (not early_cause or result.features[0].name == "feature_cause")
        naive += _naive_skill(play)
    return {"found": found / replications} | (
        {} if early_cause else {"naive": naive / replications}
    )
