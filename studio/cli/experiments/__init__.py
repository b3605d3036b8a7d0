"""The commands about cases, dataset runs, calibration and hill climbing."""
