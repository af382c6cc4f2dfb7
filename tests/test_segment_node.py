"""The real segment node, in another process, over DDS."""

import io

import numpy as np
import pytest
from geometry import overlaps
from PIL import Image as Png
from pointsea_ros.msg import CompletedObjectArray
from ros import LATCHED, header, node_command, running, transform
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from tf2_msgs.msg import TFMessage

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import read_cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.messages import build, make


def test_real_tables_without_labels_come_back_as_completed_objects(probe, data):
    completion = *node_command("completion_node", "raw"), "-r", "~/input:=segment/cloud"
    with running(*node_command("segment_node", "raw")), running(*completion):
        objects = probe.listen(CompletedObjectArray, "/raw/completion/objects")
        probe.diagnosis("/raw/completion", "is silent")
        clouds = probe.listen(PointCloud2, "/raw/segment/cloud")
        camera = probe.publisher(PointCloud2, "/raw/segment/input")
        for count, (name, things) in enumerate((("test2", 2), ("test31", 3)), start=1):
            cloud = read_cloud(data / f"real/tabletop/{name}.pcd")
            labels = cloud.fields.pop("label")
            camera.publish(build.cloud(header(), cloud, height=480))
            probe.wait(lambda count=count: len(objects) == len(clouds) == count)

            assert (clouds[-1].height, clouds[-1].width) == (480, 640)
            segmented = decode(clouds[-1])
            np.testing.assert_array_equal(segmented.fields["rgba"], cloud.fields["rgba"])
            assert min(overlaps(segmented.fields["instance"], labels * (labels >= 20))) > 0.85
            assert [o.status for o in objects[-1].objects] == ["completed"] * things


@pytest.mark.parametrize("suffix", ["", "/compressedDepth"])
def test_a_late_mask_goes_with_its_own_depth(probe, scene, suffix):
    def depth_message(head, metres):
        millimetres = np.nan_to_num(1000 * metres).round().astype("u2")
        if not suffix:
            return build.depth_image(head, millimetres)
        Png.fromarray(millimetres).save(png := io.BytesIO(), "png")
        fields = {"format": "16UC1; compressedDepth png", "data": bytes(12) + png.getvalue()}
        return make("sensor_msgs/CompressedImage", header=head, **fields)

    remaps = "-r", f"~/depth:=depth{suffix}", "-r", "~/mask:=mask"
    with running(*node_command("segment_node", "masked"), *remaps):
        clouds = probe.listen(PointCloud2, "/masked/segment/cloud")
        infos = probe.publisher(CameraInfo, "/masked/segment/camera_info")
        depths = probe.publisher(CompressedImage if suffix else Image, f"/masked/depth{suffix}")
        masks = probe.publisher(Image, "/masked/mask")
        heads = [header() for _ in range(4)]
        infos.publish(build.camera_info(heads[0], scene.intrinsics, scene.instances.shape))
        for further, head in enumerate(heads):
            depths.publish(depth_message(head, scene.points[..., 2] + further))
        probe.idle(0.5)
        assert not clouds
        masks.publish(build.depth_image(heads[0], scene.instances))

        [message] = probe.wait(lambda: clouds)
        assert (message.header, message.height) == (heads[0], 240)
        np.testing.assert_allclose(decode(message).points, scene.points.reshape(-1, 3), atol=6e-4)
        assert min(overlaps(decode(message).fields["instance"], scene.instances.ravel())) > 0.95


def test_a_workspace_needs_its_frame(probe, scene):
    box = {
        "workspace": [-1.0, 0.05, 0.0, 1.0, 0.5, 0.5],
        "workspace_frame": "bench",
        "tf_timeout": 5,
    }
    with running(*node_command("segment_node", "boxed", **box)):
        clouds = probe.listen(PointCloud2, "/boxed/segment/cloud")
        camera = probe.publisher(PointCloud2, "/boxed/segment/input")
        cloud = Cloud(scene.points.reshape(-1, 3))
        camera.publish(build.cloud(header("eye"), cloud))
        assert "does not join" in probe.diagnosis("/boxed/segment", "workspace cannot be placed")[0]

        static = probe.publisher(TFMessage, "/tf_static", LATCHED)
        static.publish(TFMessage(transforms=[transform("bench", "eye", scene.camera_pose)]))
        camera.publish(build.cloud(header("eye"), cloud))
        found = decode(probe.wait(lambda: clouds)[0]).fields["instance"]
        assert set(scene.instances.ravel()[found > 0]) == {1, 2}
