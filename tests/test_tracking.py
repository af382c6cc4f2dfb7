import numpy as np
import pytest
from geometry import chamfer

from pointsea_ros.arrays import transformed
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.objects import ObjectPipeline
from pointsea_ros.pipeline.split import Segment, Segmented
from pointsea_ros.training.shapes import outer_surface
from pointsea_ros.training.tabletop import table_scene


@pytest.fixture
def step(completer):
    pipeline = ObjectPipeline(completer)

    def run(seconds, scene, instances, shift=(0, 0, 0), fuse=False):
        """The segmenter numbers the given objects from 1. They are shifted in the world."""
        pose = scene.camera_pose
        clouds = [scene.points[scene.instances == i] + shift @ pose[:3, :3] for i in instances]
        table = scene.points[scene.instances == 0]
        segmented = Segmented(
            [Segment(n + 1, c) for n, c in enumerate(clouds)], table[np.isfinite(table[:, 0])]
        )
        pipeline.tracker.next_frame(seconds, timeout=1.0)
        placement = Placement(np.zeros(3), pose[2, :3], fixed_frame="odom", pose=pose)
        return pipeline.process(segmented, placement, fuse_views=fuse)

    return run


def tracks(detections):
    return [detection.track_id for detection in detections]


def test_tracks_outlast_the_segmenters_ids_and_the_cameras_motion(step, scene):
    assert tracks(step(1.0, scene, [1, 2, 3, 4, 5])) == [1, 2, 3, 4, 5]
    other_side = table_scene(3, 320, 240, degrees=100)
    assert tracks(step(1.1, other_side, [5, 3, 1, 2, 4])) == [5, 3, 1, 2, 4]


def test_a_track_follows_motion_and_a_short_absence_but_not_a_long_one(step, scene):
    for frame in range(6):
        assert tracks(step(1 + frame / 10, scene, [2], (0, 0.03 * frame, 0))) == [1]
    for seconds in (1.6, 1.7, 1.8):
        step(seconds, scene, [])
    assert tracks(step(1.9, scene, [2], (0, 0.27, 0))) == [1]
    for seconds in (2.5, 3.0):
        step(seconds, scene, [])
    assert tracks(step(3.1, scene, [2], (0, 0.27, 0))) == [2]
    assert tracks(step(1.0, scene, [2], (0, 0.27, 0))) == [3]  # the bag has looped


def test_the_error_falls_as_views_add_up(step, scene):
    truths = [
        outer_surface(mesh, 8192, np.random.default_rng(0))[:, :3] for mesh in scene.meshes[1:]
    ]
    errors = []
    for view, degrees in enumerate((0, 60, 120, 180, 240)):
        seen = table_scene(3, 320, 240, degrees)
        detections = step(1 + view / 10, seen, range(1, 6), fuse=True)
        clouds = [transformed(d.completed.points, seen.camera_pose) for d in detections]
        errors.append(np.mean(list(map(chamfer, clouds, truths))))
    assert errors[4] < errors[2] < errors[0]


def test_a_still_object_keeps_its_views_where_rays_are_sparse(step):
    counts = []
    for view, degrees in enumerate((0, 60, 120)):
        detections = step(1 + view / 10, table_scene(3, 320, 240, degrees), range(1, 6), fuse=True)
        counts.append([d.completed.observed.sum() for d in detections])
    assert (np.diff(counts, axis=0) > 0).all()


def test_a_moved_object_is_not_fused_with_where_it_was(step, scene):
    [before] = step(1.0, scene, [5], fuse=True)
    [after] = step(1.1, scene, [5], (0, 0.025, 0), fuse=True)
    assert after.track_id == before.track_id
    np.testing.assert_allclose(after.completed.box.size, before.completed.box.size, atol=0.012)
