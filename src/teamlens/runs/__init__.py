"""Training, evaluation and the folders that hold their results."""
