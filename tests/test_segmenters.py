import io
from types import SimpleNamespace

import numpy as np
import pytest
from geometry import overlaps
from PIL import Image
from ros import header

from pointsea_ros.io.depth import decode_depth, decode_mask, intrinsics_of
from pointsea_ros.io.files import read_cloud
from pointsea_ros.nodes.messages import build, make
from pointsea_ros.pipeline.segmenters.geometric import Workspace, segment
from pointsea_ros.pipeline.segmenters.masks import Pairing, masked_instances

MILLIMETRES = np.array([[0, 1000, 2500], [65535, 500, 4000]], "u2")
METRES = np.array([[np.nan, 1, 2.5], [np.nan, 0.5, 4]], "f4")


@pytest.mark.parametrize("knows_up", [True, False])
def test_things_on_a_table_are_found(scene, knows_up):
    up = scene.camera_pose[2, :3] if knows_up else None
    found = segment(scene.points.reshape(-1, 3), np.zeros(3), up)
    assert min(overlaps(found, scene.instances.ravel())) > 0.6
    assert not found[scene.instances.ravel() == 0].any()


def test_a_workspace_leaves_the_rest_out(scene):
    left_half = Workspace(np.array([-1, 0.05, 0.02]), np.array([1, 0.5, 0.5]), scene.camera_pose)
    found = segment(scene.points.reshape(-1, 3), np.zeros(3), None, left_half)
    assert set(scene.instances.ravel()[found > 0]) == {1, 2}


@pytest.mark.parametrize("seed", range(20))
def test_any_cloud_can_be_segmented(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(1, rng.choice([0, 0.01, 0.5, 30], 3), (rng.choice([0, 5, 25, 3000]), 3))
    found = segment(points, None if seed % 2 else np.zeros(3), np.eye(3)[2] if seed % 3 else None)
    assert set(found) <= set(range(len(set(found) | {0})))


def test_real_cars_are_found(data):
    points = read_cloud(data / "real/semantickitti/velodyne/000100.bin").points
    labels = np.fromfile(data / "real/semantickitti/labels/000100.label", "u4")
    cars = np.where(labels & 0xFFFF == 10, labels, 0)
    assert np.mean(np.array(overlaps(segment(points, np.zeros(3), None), cars)) > 0.5) > 0.7


def test_a_mask_is_resized_and_loses_the_background_at_its_edge():
    depth = np.full((40, 40), 2.0)
    depth[10:30, 10:29] = 1
    mask = np.zeros((20, 20), int)
    mask[5:15, 5:15] = 7
    points = np.c_[np.zeros((1600, 2)), depth.ravel()]
    np.testing.assert_array_equal(
        masked_instances(points, (40, 40), mask), 7 * (depth.ravel() == 1)
    )
    with pytest.raises(ValueError, match="aligned"):
        masked_instances(points, (40, 40), mask[:15])


def test_masks_pair_by_stamp_whichever_comes_first():
    pairing = Pairing()
    frames, masks = (
        [SimpleNamespace(header=header(seconds=s + late)) for s in (1, 1.1, 1.2)]
        for late in (0, 0.004)
    )
    assert pairing.add_frame(frames[0], 0.01) == pairing.add_frame(frames[1], 0.01) == []
    assert pairing.add_mask(masks[0], 0.01) == [(frames[0], masks[0])]
    assert pairing.add_mask(masks[2], 0.01) == []
    assert pairing.add_frame(frames[2], 0.01) == [(frames[2], masks[2])]


def image(encoding, pixels, padding=0):
    rows = b"".join(row.tobytes() + bytes(padding) for row in pixels)
    shape = {"height": pixels.shape[0], "width": pixels.shape[1], "step": len(rows) // len(pixels)}
    big = int(pixels.dtype.byteorder == ">")
    return make("sensor_msgs/Image", encoding=encoding, data=rows, is_bigendian=big, **shape)


def compressed(encoding, pixels, scale=0, offset=0):
    Image.fromarray(pixels).save(png := io.BytesIO(), "png")
    content = np.array([0, scale, offset], "f4").tobytes() + png.getvalue()
    return make(
        "sensor_msgs/CompressedImage", format=f"{encoding}; compressedDepth png", data=content
    )


@pytest.mark.parametrize(
    "message",
    [
        image("16UC1", MILLIMETRES),
        image("mono16", MILLIMETRES.astype(">u2"), padding=3),
        image("32FC1", np.nan_to_num(METRES, nan=np.inf)),
        compressed("16UC1", MILLIMETRES),
        compressed("32FC1", np.nan_to_num(10_100 / METRES - 1009).astype("u2"), 10_100, -1009),
    ],
)
def test_every_depth_encoding_gives_metres(message):
    np.testing.assert_allclose(decode_depth(message), METRES, rtol=1e-3)


def test_a_colour_mask_gives_an_id_for_each_colour():
    colours = np.array([[[0, 0, 0], [0, 0, 9], [1, 0, 0]]], "u1")
    assert decode_mask(image("rgb8", colours)).tolist() == [[0, 9, 65536]]


def test_images_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="16UC1 or 32FC1, not mono8"):
        decode_depth(image("mono8", MILLIMETRES.astype("u1")))
    with pytest.raises(ValueError, match="is 320 x 240, but its camera info is for 640 x 480"):
        intrinsics_of(build.camera_info(header(), np.eye(3), (480, 640)), (240, 320))
