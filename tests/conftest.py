import os
from pathlib import Path

import numpy as np
import pytest

# Before rclpy starts, and inherited by every node that a test runs.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
if not Path("/dev/nvidiactl").exists():
    os.environ["TRITON_INTERPRET"] = "1"

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("POINTSEA_DATA", ROOT.parent / "shared"))
    if not (folder / "real").is_dir():
        stop = pytest.fail if os.environ.get("POINTSEA_REQUIRE_DATA") else pytest.skip
        stop(f"no test data in {folder}: set POINTSEA_DATA")
    return folder


@pytest.fixture(scope="session")
def completer():
    from pointsea_ros.completion import Completer

    return Completer(device="cpu")


@pytest.fixture(scope="session")
def scene():
    from pointsea_ros.training.tabletop import table_scene

    return table_scene(seed=3, width=320, height=240)


@pytest.fixture(scope="session")
def carton(scene):
    """A box on the table, in the camera's frame: what is seen of it, up, and its whole surface."""
    from pointsea_ros.training.shapes import outer_surface

    rotation, position = scene.camera_pose[:3, :3], scene.camera_pose[:3, 3]
    truth = outer_surface(scene.meshes[1], 4096, np.random.default_rng(0))[:, :3]
    return scene.points[scene.instances == 1], rotation[2], (truth - position) @ rotation


@pytest.fixture(scope="session")
def spot_model(tmp_path_factory):
    """A PCN model that predicts only the point (0.5, 0.1, -0.25), to show how it was posed."""
    from dataclasses import replace

    import torch

    from pointsea_ros.models import PRESETS, build, store

    changes = {"context_size": 0, "surface_head": False, "missing_part": True}
    network = build(replace(PRESETS["default"], convention="pcn", upsampling=(2, 2), **changes))
    for layer in (network.svfnet.decoder.coordinates, *(sdg.offsets[-1] for sdg in network.sdgs)):
        layer.weight.data[:] = layer.bias.data[:] = 0
    network.svfnet.decoder.coordinates.bias.data[:] = torch.tensor([0.5, 0.1, -0.25])
    store(network, path := tmp_path_factory.mktemp("models") / "spot.safetensors", {})
    return path


@pytest.fixture
def pointsea(capsys, monkeypatch):
    """Runs the command in this process. Returns its exit status, and all that it said."""
    from pointsea_ros.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["pointsea", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        said, code = "".join(capsys.readouterr()), stop.value.code
        return (1, said + code) if isinstance(code, str) else (int(code or 0), said)

    return run


@pytest.fixture
def probe():
    from ros import Probe

    probe = Probe()
    yield probe
    probe.node.destroy_node()


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """A room of generated furniture that no model was trained on."""
    from pointsea_ros.models import PRESETS
    from pointsea_ros.training.families import furniture, handheld
    from pointsea_ros.training.rooms.furnishings import Furnishings
    from pointsea_ros.training.rooms.views import BuiltRoom
    from pointsea_ros.training.shapes import prepare_shapes

    rng = np.random.default_rng(11)
    families = furniture.bed, furniture.sofa, furniture.table, furniture.chair, furniture.cabinet
    meshes = [family(rng) for family in (*families, furniture.screen, handheld.carton)]
    shapes = prepare_shapes(meshes, 4096, tmp_path_factory.mktemp("shapes"))
    return BuiltRoom(Furnishings(shapes, PRESETS["scene"].class_names), rng)


@pytest.fixture(scope="session")
def room_view(room):
    return room.view(np.random.default_rng(0), columns=160)
