"""Trained policies as ONNX graphs. Each file here is the twin of one that `team.act` runs, and
`tests/test_export.py` holds the two equal."""
