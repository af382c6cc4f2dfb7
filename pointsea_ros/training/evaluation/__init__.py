"""Scores a model, beside baselines that need no training."""
