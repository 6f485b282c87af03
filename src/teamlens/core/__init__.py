"""The contracts that environments, learners and runs share."""
