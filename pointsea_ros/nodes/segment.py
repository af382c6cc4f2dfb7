"""`segment_node`: a raw cloud or a depth image in, a cloud with an `instance` field out."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.depth import decode_mask
from pointsea_ros.nodes.inputs import FrameInputs, MatchedSubscription
from pointsea_ros.nodes.messages import build
from pointsea_ros.nodes.parameters import NodeSettings, parameter
from pointsea_ros.nodes.worker import WorkerNode
from pointsea_ros.pipeline.inbox import Frame
from pointsea_ros.pipeline.segmenters.geometric import Workspace, segment
from pointsea_ros.pipeline.segmenters.masks import Pairing, masked_instances

_UNPAIRED_WARNING_SECONDS = 5.0


@dataclass(frozen=True)
class Settings(NodeSettings):
    mask_tolerance: float = parameter(
        0.015, "Seconds by which a mask's stamp may differ from its depth's.", (0.0, 1.0)
    )
    cluster_gap: float = parameter(
        0.0, "Metres that tell two objects apart; 0 fits it to the scene.", (0.0, 10.0)
    )
    workspace: tuple[float, ...] = parameter((), "Only inside: the least x y z, then the greatest.")
    workspace_frame: str = parameter("", "The workspace's tf frame; empty is the cloud's.")

    def __post_init__(self) -> None:
        low, high = self.workspace[:3], self.workspace[3:]
        if self.workspace and (len(high) != 3 or not np.less(low, high).all()):
            raise ValueError("workspace must be the least x, y and z, and then the greatest")


class SegmentNode(WorkerNode[Settings]):
    """Follows the masks if `~/mask` was remapped or has a publisher, and clusters otherwise."""

    def __init__(self) -> None:
        super().__init__("segment", Settings())
        self._cloud = self.create_publisher(PointCloud2, "~/cloud", 10)
        self._frames = FrameInputs(self, self._receive_frame)
        self._pairing, self._unpaired_since = Pairing(), 0.0
        self._mask_topic = self.resolve_topic_name("~/mask")
        self._masks_wanted = self._mask_topic != self.resolve_topic_name("~/mask", only_expand=True)

    def subscribe(self) -> list[MatchedSubscription]:
        masks = MatchedSubscription(self, Image, "~/mask", self._receive_mask)
        return [*self._frames.subscribe(), masks]

    def _receive_frame(self, frame: Any) -> None:
        if not (self._masks_wanted or self.count_publishers(self._mask_topic)):
            self.queue((frame, None), frame.header)
            return
        self._unpaired_since = self._unpaired_since or time.monotonic()
        if time.monotonic() > self._unpaired_since + _UNPAIRED_WARNING_SECONDS:
            self.health.warn(
                f"no mask on {self._mask_topic} has a depth frame's stamp: copy the image's header"
            )
        self._queue_pairs(self._pairing.add_frame(frame, self.settings.current.mask_tolerance))

    def _receive_mask(self, mask: Image) -> None:
        self._queue_pairs(self._pairing.add_mask(mask, self.settings.current.mask_tolerance))

    def _queue_pairs(self, pairs: list[tuple[Any, Any]]) -> None:
        for frame, mask in pairs:
            self._unpaired_since = 0.0
            self.queue((frame, mask), frame.header)

    def process(self, frame: Frame, items: list[tuple[Any, Image | None]]) -> None:
        settings = self.settings.current
        deadline = frame.opened + settings.tf_timeout
        for message, mask in items:
            cloud, shape = self._frames.decode(message)
            workspace = self._workspace(message.header, deadline)
            if mask is None:
                placement = self.locate(message.header, deadline)
                instances = segment(
                    cloud.points, placement.sensor, placement.up, workspace, settings.cluster_gap
                )
            else:
                instances = masked_instances(cloud.points, shape, decode_mask(mask))
                if workspace:
                    instances *= workspace.contains(cloud.points)
            segmented = Cloud(cloud.points, cloud.fields | {"instance": instances})
            self._cloud.publish(build.cloud(message.header, segmented, shape[0]))

    def _workspace(self, header: Header, deadline: float) -> Workspace | None:
        settings = self.settings.current
        if not settings.workspace:
            return None
        frame = settings.workspace_frame or header.frame_id
        if (pose := self.pose_in(frame, header, deadline)) is None:
            raise ValueError(
                f"the workspace cannot be placed: tf does not join '{frame}' to the cloud"
            )
        return Workspace(np.array(settings.workspace[:3]), np.array(settings.workspace[3:]), pose)
