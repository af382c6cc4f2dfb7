import numpy as np
import pytest

from pointsea_ros.completion.grid import FREE, OBSTACLE, UNKNOWN, occupancy_grid
from pointsea_ros.completion.voxel_map import VoxelMap

NAMES = ("floor", "wall", "sofa")
SENSOR = np.array([0.05, 0.05, 1.05])


def add(voxel_map, measured=(), predicted=(), sensor=SENSOR):
    """Each entry is x, y, z and a label."""
    rows = np.reshape([*measured, *predicted], (-1, 4))
    observed = np.arange(len(rows)) < len(measured)
    voxel_map.add_view(
        sensor, rows[:, :3], rows[:, 3].astype(int), np.full(len(rows), 0.8), observed
    )


def contents(voxel_map):
    voxels = voxel_map.occupied()
    states = zip(
        voxel_map.centres(voxels).round(2), voxels["label"], voxels["evidence"], strict=True
    )
    return {tuple(at.tolist()): (NAMES[label], bool(evidence)) for at, label, evidence in states}


def test_a_prediction_that_is_seen_through_goes_and_stays_gone():
    voxel_map, guess, wall = VoxelMap(NAMES, 0.1), (1.05, 0.05, 1.05, 2), (3.05, 0.05, 1.05, 1)
    add(voxel_map, predicted=[guess])
    assert contents(voxel_map) == {guess[:3]: ("sofa", False)}
    add(voxel_map, measured=[wall])
    add(voxel_map, predicted=[guess])
    assert contents(voxel_map) == {wall[:3]: ("wall", True)}


def test_measurement_beats_any_amount_of_prediction():
    voxel_map, at = VoxelMap(NAMES, 0.1), (2.05, 0.05, 1.05)
    for step in range(11):
        add(voxel_map, **{"measured" if step == 5 else "predicted": [(*at, 1 if step == 5 else 2)]})
    assert contents(voxel_map) == {at: ("wall", True)}


def test_a_measured_thing_that_has_gone_clears_after_a_few_views():
    voxel_map, thing = VoxelMap(NAMES, 0.1), (1.05, 0.05, 1.05, 2)
    add(voxel_map, measured=[thing])
    remains = []
    for _ in range(4):
        add(voxel_map, measured=[(3.05, 0.05, 1.05, 1)])
        remains.append(thing[:3] in contents(voxel_map))
    assert remains == [True, True, True, False]


def test_hidden_furniture_blocks_and_predicted_floor_frees_nothing():
    voxel_map = VoxelMap(NAMES, 0.1)
    seen = [
        (1.05, 0.05, 0.05, 0),
        (1.05, 1.05, 0.55, 0),
        (1.15, 0.05, 0.05, 0),
        (1.25, 0.05, 0.05, 0),
    ]
    add(voxel_map, seen, [(2.05, 0.05, 0.05, 0), (2.55, 0.05, 0.45, 2), (1.05, 0.05, 2.05, 2)])
    cells, corner = occupancy_grid(voxel_map, robot_height=1.5)

    def at(x, y):
        return cells[int((y - corner[1]) / 0.1), int((x - corner[0]) / 0.1)]

    assert (at(1.05, 0.05), at(2.05, 0.05), at(2.55, 0.05)) == (FREE, UNKNOWN, OBSTACLE)
    assert at(1.05, 1.05) == OBSTACLE  # measured above the floor, whatever its label
    assert corner[2] == pytest.approx(0.05)


def test_a_moving_object_leaves_no_trail():
    voxel_map = VoxelMap(NAMES, 0.1)
    for x in (1.05, 2.05):
        car, track = np.array([[voxel_map.class_id("car")], [7]])
        voxel_map.add_objects(np.array([[x, 0.05, 0.55]]), car, np.ones(1), np.ones(1, bool), track)
    assert voxel_map.centres(voxel_map.occupied()).round(2).tolist() == [[2.05, 0.05, 0.55]]
    assert voxel_map.class_names[voxel_map.occupied()["label"][0]] == "car"
    assert occupancy_grid(voxel_map, 1.5).cells.tolist() == [[OBSTACLE]]


def test_memory_is_bounded_and_the_nearest_voxels_stay():
    voxel_map, rng = VoxelMap(NAMES, 0.1, most_voxels=2000), np.random.default_rng(0)
    for step in range(30):
        here = SENSOR + (2 * step, 0, 0)
        add(voxel_map, np.c_[here + rng.uniform(-1, 1, (200, 3)), np.ones(200)], sensor=here)
        assert len(voxel_map.voxels) <= 2000
    assert voxel_map.centres(voxel_map.voxels)[:, 0].min() > 50


def test_a_saved_map_loads_whole_even_far_from_the_origin(tmp_path):
    voxel_map, far = VoxelMap(NAMES, 0.1), np.array([691e3, 5335e3, 0])
    add(
        voxel_map,
        [(*(far + (3.05, 0.05, 1.05)), 1)],
        [(*(far + (4.05, 0.05, 1.05)), 2)],
        far + SENSOR,
    )
    voxel_map.save(path := tmp_path / "room.map", "utm")
    loaded, frame = VoxelMap.load(path, most_voxels=1)
    assert (frame, contents(loaded)) == ("utm", contents(voxel_map))
    np.testing.assert_array_equal(loaded.voxels, voxel_map.voxels)

    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match="not a whole"):
        VoxelMap.load(path, 10)
