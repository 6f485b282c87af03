"""`pursuit` as a Mesa model. It needs the extra: `pip install "teamlens[mesa]"`."""

from teamlens.mesa.model import Assassin, PursuitModel, Samurai

__all__ = ["Assassin", "PursuitModel", "Samurai"]
