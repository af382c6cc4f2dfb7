"""What completing an object gives."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from pointsea_ros.arrays import Array
from pointsea_ros.completion.box import Box
from pointsea_ros.completion.mesh import ObjectMesh, closed_mesh

TOLERANCE = 0.02  # a point within this share of the object's size of its surface is right


class Status(str, Enum):
    """Every status but the first two means that the object came back as its own valid points."""

    COMPLETED = "completed"
    UNFAMILIAR = "unfamiliar"  # completed, but the model trusts little of what it added
    TOO_FEW_POINTS = "too_few_points"
    FLAT = "flat"
    TOO_SMALL = "too_small"
    TOO_LARGE = "too_large"

    def __str__(self) -> str:
        return self.value


_REASONS = {
    Status.TOO_FEW_POINTS: "too little to tell a shape from",
    Status.FLAT: "a table top, a wall or a line",
    Status.TOO_SMALL: "a speck, or not in metres",
    Status.TOO_LARGE: "a whole scene, or in millimetres rather than metres",
}


@dataclass(frozen=True)
class CompletedObject:
    points: Array  # (M, 3)
    normals: Array  # (M, 3) outward, of length one; zero if the object was not completed
    confidence: Array  # (M,) the chance of lying within 2% of the object's size of its surface
    observed: Array  # (M,) bool: one of the input's own points
    box: Box
    status: Status

    @property
    def was_completed(self) -> bool:
        return self.status in (Status.COMPLETED, Status.UNFAMILIAR)

    @cached_property
    def mesh(self) -> ObjectMesh:
        """A closed mesh, with its centroid and volume. Made on first use, with Open3D."""
        if not self.was_completed:
            raise ValueError(f"a segment that is {self.status} has no mesh")
        return closed_mesh(self.points, self.normals, self.confidence, self.box)

    @property
    def score(self) -> float:
        """The mean confidence of the predicted points, and 0 where there are none."""
        predicted = self.confidence[~self.observed]
        return float(predicted.mean()) if len(predicted) else 0.0

    def __str__(self) -> str:
        size = " x ".join(f"{side:.3g}" for side in self.box.size)
        if reason := _REASONS.get(self.status):
            return f"{self.status} ({reason}), {size} m, unchanged"
        return f"{self.status}, {size} m, {len(self.points):,} points, confidence {self.score:.2f}"
