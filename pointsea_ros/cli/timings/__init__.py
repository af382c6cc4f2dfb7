"""The suites of `pointsea bench`. They span the pipeline and the simulator, so they live here."""
