"""The look of `kaz`. Every picture is drawn by this code."""
