"""One tested question per file. `docs/diagnostics.md` gives the methods."""
