"""Scan simulation, data sets, losses and the training loop."""
