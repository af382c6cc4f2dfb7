"""Everything that decides what a training run computes."""

from dataclasses import dataclass

_WARMUP_SCANS = 2000


@dataclass(frozen=True)
class Recipe:
    meshes: str
    mesh_scale: float = 1.0
    y_up: bool = False
    generated: int = 2000  # meshes of the built-in families, beside the folder's
    preset: str = "default"
    classes: str | None = None  # a scene model's own, with commas between them
    warm_start: str | None = None  # a model to go on from, whose sizes replace the preset's
    scans: int = 300_000
    batch_size: int = 32
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    decay_share: float = 0.6  # the last part of the run, over which the rate falls to zero
    seed: int = 0

    def rate_at(self, scans_seen: int) -> float:
        rising = (scans_seen + self.batch_size) / _WARMUP_SCANS
        falling = (1 - scans_seen / self.scans) / self.decay_share
        return self.learning_rate * min(rising, 1, falling)
