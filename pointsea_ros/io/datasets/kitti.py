"""KITTI object, raw and odometry, SemanticKITTI, and the completion papers' cropped cars."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from pointsea_ros.arrays import Array
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.datasets import kitti_labels as labels
from pointsea_ros.io.datasets.sequence import START, DataSequence, Sweep, numbered
from pointsea_ros.io.files import read_cloud

Labeller = Callable[[Array], tuple[Array, Array]]

_PERIOD = 10**8
_EARTH_RADIUS = 6_378_137.0
# base_link is on the road, under the LiDAR.
_MOUNT = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1.73], [0, 0, 0, 1]])


def read_kitti(folder: Path) -> DataSequence | None:
    """None for a folder in none of KITTI's layouts."""
    if scans := numbered(folder.glob("velodyne_points/data/*.bin")):
        return _raw(folder, scans)
    if scans := numbered(folder.glob("velodyne/*.bin")):
        return (
            _objects(folder, scans) if (folder / "label_2").is_dir() else _odometry(folder, scans)
        )
    if cars := numbered(folder.glob("cars/frame_*_car_*.pcd")):
        return _cropped_cars(folder, cars)
    return None


def _sequence(
    scans: list[Path],
    stamps: list[int] | None = None,
    poses: Array | None = None,  # (N, 4, 4) of the LiDAR, by scan number
    labeller: Callable[[Path], Labeller] | None = None,
    boxes_of: Callable[[Path], dict[int, labels.LabelledBox]] | None = None,
) -> DataSequence:
    """A scan's number, not its place in the folder, picks its stamp and pose: some are missing."""
    numbers = [int(scan.stem) if scan.stem.isdigit() else i for i, scan in enumerate(scans)]
    for name, table in (("times", stamps), ("poses", poses)):
        if table is not None and len(table) <= numbers[-1]:
            raise ValueError(f"there are only {len(table):,} {name}, too few for {scans[-1]}")

    def sweeps() -> Iterator[Sweep]:
        for number, scan in zip(numbers, scans, strict=True):
            boxes = boxes_of(scan) if boxes_of else {}
            yield Sweep(
                stamp=stamps[number] if stamps else START + number * _PERIOD,
                pose=None if poses is None else _MOUNT @ poses[number] @ np.linalg.inv(_MOUNT),
                cloud=read_cloud(scan),
                labels=labeller(scan) if labeller else partial(labels.label_by_boxes, boxes),
                boxes=boxes,
            )

    return DataSequence(
        sweeps,
        len(scans),
        "velodyne",
        has_poses=poses is not None,
        mount=_MOUNT,
        class_names=labels.CLASS_NAMES if labeller or boxes_of else (),
        has_boxes=boxes_of is not None,
    )


def _objects(folder: Path, scans: list[Path]) -> DataSequence:
    def boxes_of(scan: Path) -> dict[int, labels.LabelledBox]:
        name = f"{scan.stem}.txt"
        boxes = labels.read_object_labels(folder / "label_2" / name, folder / "calib" / name)
        return dict(enumerate(boxes, start=1))

    return _sequence(scans, boxes_of=boxes_of)


def _odometry(folder: Path, scans: list[Path]) -> DataSequence:
    stamps = poses = None
    if (folder / "times.txt").exists():
        stamps = [START + round(t * 1e9) for t in np.loadtxt(folder / "times.txt", ndmin=1)]
    places = (
        folder / "poses.txt",
        folder.resolve().parent.parent / f"poses/{folder.resolve().name}.txt",
    )
    if found := next((path for path in places if path.exists()), None):
        to_camera = labels.pose_from(labels.read_calibration(folder / "calib.txt", "Tr")["Tr"])
        cameras = np.array([labels.pose_from(row) for row in np.loadtxt(found, ndmin=2)])
        poses = np.linalg.inv(to_camera) @ cameras @ to_camera

    def labeller(scan: Path) -> Labeller:
        return partial(labels.label_by_file, folder / "labels" / f"{scan.stem}.label")

    return _sequence(scans, stamps, poses, labeller if (folder / "labels").is_dir() else None)


def _raw(drive: Path, scans: list[Path]) -> DataSequence:
    # A missing scan leaves its line blank.
    lines = (drive / "velodyne_points/timestamps.txt").read_text("utf-8-sig").splitlines()
    stamps = np.array([line.strip() for line in lines], "datetime64[ns]").astype(np.int64).tolist()
    poses = None
    if packets := numbered(drive.glob("oxts/data/*.txt")):
        mount = labels.read_calibration(drive.resolve().parent / "calib_imu_to_velo.txt", "R", "T")
        imu_in_lidar = labels.pose_from(np.c_[mount["R"].reshape(3, 3), mount["T"]])
        poses = _imu_poses(np.array([np.loadtxt(p)[:6] for p in packets])) @ np.linalg.inv(
            imu_in_lidar
        )
        poses[:, :3, 3] -= poses[0, :3, 3]
    if not (drive / "tracklet_labels.xml").exists():
        return _sequence(scans, stamps, poses)
    boxes = labels.read_tracklets(drive / "tracklet_labels.xml")
    return _sequence(scans, stamps, poses, boxes_of=lambda scan: boxes[int(scan.stem)])


def _imu_poses(packets: Array) -> Array:
    """Latitude, longitude, altitude, roll, pitch and yaw -> poses in east, north and up."""
    latitude, longitude = np.radians(packets[:, :2].T)
    radius = _EARTH_RADIUS * np.cos(latitude[0])
    poses = np.tile(np.eye(4), (len(packets), 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("xyz", packets[:, 3:]).as_matrix()
    north = radius * np.log(np.tan(np.pi / 4 + latitude / 2))
    poses[:, :3, 3] = np.c_[radius * longitude, north, packets[:, 2]]
    return poses


def _cropped_cars(folder: Path, cars: list[Path]) -> DataSequence:
    tracks = [
        path.read_text("utf-8-sig").split() for path in numbered(folder.glob("tracklets/*.txt"))
    ]
    ids = {name: number for number, names in enumerate(tracks, start=1) for name in names}
    frames: dict[int, dict[int, Path]] = defaultdict(dict)
    for car in cars:
        frame, number = map(int, re.findall(r"\d+", car.stem))
        frames[frame][ids.get(car.stem, len(tracks) + 1 + number)] = car

    has_boxes = (folder / "bboxes").is_dir()

    def sweep(frame: int) -> Sweep:
        clouds = [read_cloud(path).points.astype("f4") for path in frames[frame].values()]
        instances = np.repeat(list(frames[frame]), [len(cloud) for cloud in clouds])
        classes = np.full(len(instances), labels.CLASS_NAMES.index("car"))
        cloud = Cloud(np.concatenate(clouds))
        boxes = {
            number: labels.read_corners(folder / "bboxes" / f"{path.stem}.txt")
            for number, path in frames[frame].items()
            if has_boxes
        }
        stamp = START + frame * _PERIOD
        return Sweep(stamp, cloud=cloud, labels=lambda _: (instances, classes), boxes=boxes)

    sweeps = partial(map, sweep, frames)
    return DataSequence(
        sweeps,
        len(frames),
        "velodyne",
        mount=_MOUNT,
        class_names=labels.CLASS_NAMES,
        has_boxes=has_boxes,
    )
