import numpy as np
import pytest
import trimesh

from pointsea_ros.completion.box import fit_box
from pointsea_ros.completion.mesh import MOST_TRIANGLES, closed_mesh
from pointsea_ros.training.shapes import outer_surface
from pointsea_ros.training.solids import box


def checked(mesh):
    solid = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
    assert solid.is_watertight
    assert solid.is_winding_consistent
    assert len(solid.faces) <= MOST_TRIANGLES
    assert mesh.volume == pytest.approx(solid.volume, rel=1e-3)  # which is negative if inside out
    return solid


def test_a_boxs_volume_and_centroid():
    points, normals = np.hsplit(
        outer_surface(box((1, 2, 3), (1.2, 2.1, 3.3)), 4096, np.random.default_rng(0)), 2
    )
    checked(mesh := closed_mesh(points, normals, np.ones(4096), fit_box(points, None)))
    assert mesh.volume == pytest.approx(0.006, rel=0.05)
    np.testing.assert_allclose(mesh.centroid, (1.1, 2.05, 3.15), atol=0.003)


@pytest.mark.parametrize("instance", [2, 4], ids=["mug", "bowl"])
def test_a_vessel_keeps_its_hollow(completer, scene, instance):
    pose, truth = scene.camera_pose, scene.meshes[instance].vertices
    points = scene.points[scene.instances == instance] @ pose[:3, :3].T + pose[:3, 3]
    vertices = checked(completer.complete(points, pose[:3, 3], (0, 0, 1)).mesh).vertices
    height = truth[:, 2].max()
    rim = truth[truth[:, 2] == height, :2]
    over_the_middle = np.linalg.norm(vertices[:, :2] - rim.mean(0), axis=1) < 0.25 * np.ptp(
        rim[:, 0]
    )
    assert 0 < vertices[over_the_middle, 2].max() < 0.5 * height


@pytest.mark.parametrize("seed", range(12))
def test_any_points_give_a_closed_mesh(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(
        0, rng.choice([0, 0.01, 0.1], 3) + (0.05, 0, 0), (rng.choice([20, 3000]), 3)
    )
    normals, confidence = rng.normal(size=points.shape) / 1.7, rng.random(len(points)) * (seed % 3)
    checked(closed_mesh(points, normals, confidence, fit_box(points, None)))


def test_what_was_not_completed_has_no_mesh(completer):
    with pytest.raises(ValueError, match="too_few_points has no mesh"):
        _ = completer.complete(np.ones((3, 3))).mesh
