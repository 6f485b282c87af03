"""Deep Q-learning (Mnih et al., 2015), alone or under a mixer."""
