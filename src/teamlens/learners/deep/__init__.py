"""What the deep learners share: devices, the entity encoder and the networks."""
