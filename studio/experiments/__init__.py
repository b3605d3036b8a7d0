"""Proving that a change helped: cases, dataset runs, comparison, calibration, hill climbing."""
