"""Everything that decides what a training run computes."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Recipe:
    data: str = ""  # a folder of meshes, or the benchmark's
    benchmark: str | None = None  # without one, scans of the meshes are simulated
    mesh_scale: float = 1.0
    y_up: bool = False
    generated: int = 2000  # meshes of the built-in families, beside the folder's

    preset: str = "default"
    model: dict[str, Any] = field(default_factory=dict)  # changes to the preset
    classes: str | None = None  # a scene model's own, with commas between them
    pretrained: bool = True  # a timm backbone starts from its published weights
    warm_start: str | None = None  # a model to go on from, whose sizes replace the preset's

    scans: int = 300_000  # the run's length
    epochs: int = 0  # or so many passes over a benchmark, unless `scans` is given too
    batch_size: int = 32  # over all processes
    seed: int = 0

    optimiser: Literal["muon", "adam"] = "muon"
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    warmup_scans: int = 2000
    decay_share: float = 0.6  # the last part of the run, over which the rate falls to zero
    decay_epochs: int = 0  # or the rate is multiplied by `decay_factor` after every so many
    decay_factor: float = 1.0
    gradient_limit: float = 0.5  # 0 for none
    averaged_steps: int = 200  # the stored weights are a running average over about this many
    bfloat16: bool = True  # where the hardware has it

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = 1 if name in ("scans", "batch_size", "averaged_steps") else 0
            if isinstance(value, int | float) and not value >= least:
                raise ValueError(f"{name} must be at least {least}, not {value}")
        if self.decay_epochs and not self.epochs:
            raise ValueError("decay_epochs needs epochs")
        if self.epochs and not self.benchmark:
            raise ValueError("simulated scans never repeat, so they have no epochs: give scans")

    def rate_at(self, scans_seen: int) -> float:
        rising = min((scans_seen + self.batch_size) / max(self.warmup_scans, 1), 1)
        if self.decay_epochs:
            epoch = self.epochs * scans_seen // self.scans
            return self.learning_rate * rising * self.decay_factor ** (epoch // self.decay_epochs)
        falling = (1 - scans_seen / self.scans) / self.decay_share if self.decay_share else 1
        return self.learning_rate * min(rising, falling)
