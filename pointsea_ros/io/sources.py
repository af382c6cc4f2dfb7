"""Opens a bag or a data set, whatever its layout."""

from pathlib import Path

from pointsea_ros.io import bags
from pointsea_ros.io.bags import Recording
from pointsea_ros.io.datasets.depth_frames import read_depth_frames
from pointsea_ros.io.datasets.kitti import read_kitti
from pointsea_ros.io.datasets.scannet import read_scannet
from pointsea_ros.io.datasets.sequence import DataSequence
from pointsea_ros.io.datasets.topics import as_recording

# Folders that hold sequences, where a user may point instead of at one of them.
_PARENTS = ("training", "sequences/*", "dataset/sequences/*", "*_drive_*", "*/*_drive_*", "seq-*")


def open_source(path: Path) -> Recording | None:
    """None for what is neither a bag nor a data set."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    if bags.is_bag(path):
        return bags.read_bag(path)
    if sequence := _sequence(path):
        return as_recording(sequence)
    inner = [
        folder for pattern in _PARENTS for folder in sorted(path.glob(pattern)) if folder.is_dir()
    ]
    if len(inner) > 1:
        raise ValueError(f"{path} holds {len(inner)} sequences: choose one, such as {inner[0]}")
    return open_source(inner[0]) if inner else None


def require_source(path: Path) -> Recording:
    if recording := open_source(path):
        return recording
    raise ValueError(f"{path} is not a bag, KITTI, ScanNet or a folder of depth frames")


def _sequence(path: Path) -> DataSequence | None:
    return read_kitti(path) or read_scannet(path) or read_depth_frames(path)
