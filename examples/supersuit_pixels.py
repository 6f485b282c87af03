"""PettingZoo's Knights-Archers-Zombies through the usual SuperSuit pixel pipeline."""

import pettingzoo
import supersuit


def make(**settings):
    name = "butterfly/knights_archers_zombies-v11"
    env = pettingzoo.make("parallel", name, obs_method="image", **settings)
    env = supersuit.color_reduction_v0(env, mode="full")
    env = supersuit.resize_v1(env, x_size=84, y_size=84)
    return supersuit.frame_stack_v1(env, 3)
