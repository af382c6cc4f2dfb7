"""How a data set's sequence becomes topics."""

from collections.abc import Collection, Iterator

import numpy as np

from pointsea_ros.io import bags
from pointsea_ros.io.bags import Record, Recording
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.datasets.sequence import LINK_IN_OPTICAL, DataSequence, Sweep
from pointsea_ros.io.depth import in_metres, unproject
from pointsea_ros.io.messages import Messages

POINTS, SEGMENTS, BOXES = "/points", "/segments", "/boxes"
DEPTH, DEPTH_INFO = "/camera/depth/image_rect", "/camera/depth/camera_info"


def as_recording(sequence: DataSequence) -> Recording:
    topics = {"/tf_static": bags.TF} | ({"/tf": bags.TF} if sequence.has_poses else {})
    depth_topics = {DEPTH_INFO: bags.CAMERA_INFO, DEPTH: bags.IMAGE}
    topics |= depth_topics if sequence.has_depth else {POINTS: bags.CLOUD}
    topics |= {BOXES: bags.MARKERS} if sequence.has_boxes else {}
    topics |= {SEGMENTS: bags.CLOUD} if sequence.class_names else {}

    def read(wanted: Collection[str]) -> Iterator[Record]:
        for index, sweep in enumerate(sequence.sweeps()):
            for topic in topics:
                lost = topic == "/tf" and sweep.pose is None
                if topic in wanted and not lost and (topic != "/tf_static" or index == 0):
                    yield bags.record(topic, sweep.stamp, _message(sequence, sweep, topic))

    counts = dict.fromkeys(topics, sequence.length) | {"/tf_static": 1}
    return Recording(topics, read, counts, {"class_names": ",".join(sequence.class_names)})


def _message(sequence: DataSequence, sweep: Sweep, topic: str) -> object:
    build = Messages(bags.make)
    header = build.header(sequence.sensor_frame, sweep.stamp)
    if topic == "/tf_static":
        mount = LINK_IN_OPTICAL.T if sequence.mount is None else sequence.mount
        link = build.transform(sequence.moving_frame, sequence.sensor_frame, sweep.stamp, mount)
        return bags.make(bags.TF, transforms=[link])
    if topic == "/tf":
        assert sweep.pose is not None
        link = build.transform("map", sequence.moving_frame, sweep.stamp, sweep.pose)
        return bags.make(bags.TF, transforms=[link])
    if topic == BOXES:
        cubes = [
            build.cube(header, number, box.centre, box.rotation, box.size, (1.0, 1.0, 1.0, 0.15))
            for number, box in sweep.boxes.items()
        ]
        return build.markers(header, cubes)

    cloud, height = sweep.cloud, 1
    if cloud is None:
        assert sweep.depth is not None and sweep.intrinsics is not None
        if topic == DEPTH:
            return build.depth_image(header, sweep.depth)
        if topic == DEPTH_INFO:
            return build.camera_info(header, sweep.intrinsics, sweep.depth.shape)
        cloud, height = Cloud(unproject(in_metres(sweep.depth), sweep.intrinsics)), len(sweep.depth)
    if topic == SEGMENTS:
        unlabelled = np.zeros((2, len(cloud.points)))
        instances, classes = sweep.labels(cloud.points) if sweep.labels else unlabelled
        cloud = Cloud(
            cloud.points, {"instance": instances.astype("u4"), "class_id": classes.astype("u2")}
        )
    return build.cloud(header, cloud, height)
