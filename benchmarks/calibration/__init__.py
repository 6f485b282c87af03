"""False alarms, power and coverage of the diagnostics, on teams whose truth is known."""

from benchmarks.calibration.summary import run

__all__ = ["run"]
