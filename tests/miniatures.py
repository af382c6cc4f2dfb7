"""Two or three shapes in each benchmark's real layout."""

import json

import numpy as np
import yaml

from pointsea_ros.arrays import sphere_directions
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.files import write_cloud

PLANE, CAR, KNIFE = "02691156", "02958343", "03624134"
SHAPES = [(PLANE, "1a04e3"), (CAR, "x9-f0c2")]


def ellipsoid(count, centre=0):
    points = np.random.default_rng(0).permutation(sphere_directions(count))
    return (points * (0.4, 0.2, 0.1) + centre).astype("f4")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix in (".pts", ".txt"):
        np.savetxt(path, content)
    else:
        write_cloud(path, Cloud(content))


def view(number):
    """Each has its own height, which no mirroring changes."""
    points = ellipsoid(600)
    return points[points[:, 0] > 0] + np.array([0, number, 0], "f4") / 1000


def pcn(root):
    for split, views in (("train", 8), ("val", 1), ("test", 1)):
        for synset, name in SHAPES:
            write(root / f"{split}/complete/{synset}/{name}.pcd", ellipsoid(1024))
            for number in range(views):
                write(root / f"{split}/partial/{synset}/{name}/0{number}.pcd", view(number))
    return root


def shapenet55(root, prefix=""):
    for synset, name in SHAPES:
        write(root / f"shapenet_pc/{synset}-{name}.npy", ellipsoid(1024, centre=0.05))
    for split in ("train", "test"):
        lines = "".join(f"{prefix}{synset}-{name}.npy\r\n" for synset, name in SHAPES)
        write(root / f"ShapeNet-Unseen21/{split}.txt", lines)
    return root / "ShapeNet-Unseen21"


def projected(root):
    for synset, name in SHAPES:
        for number in range(16):
            write(
                root / f"projected_partial_noise/{synset}/{name}/models/{number}.pcd", view(number)
            )
    return shapenet55(root, prefix="shapenet_pc/")


def shapenet_part(root):
    write(root / "synsetoffset2category.txt", f"Airplane\t{PLANE}\nCar\t{CAR}\nKnife\t{KNIFE}\n")
    shapes = [*SHAPES, (KNIFE, "77")]
    for synset, name in shapes:
        write(root / f"{synset}/points/{name}.pts", ellipsoid(2500, centre=0.05))
    for split in ("train", "val", "test"):
        entries = [f"shape_data/{synset}/{name}" for synset, name in shapes]
        write(root / f"train_test_split/shuffled_{split}_file_list.json", json.dumps(entries))
    return root


def mesh_crops(root):
    corners, faces = (
        np.vstack([np.zeros(3), np.diag([0.2, 0.4, 3])]),
        [[0, 1, 2], [0, 1, 3], [0, 2, 3]],
    )
    write(root / "index.csv", "category,split\nchair,train\ntable,train\nlamp,val\n")
    offsets = {"vertex_offsets": 4 * np.arange(4), "face_offsets": 3 * np.arange(4)}
    np.savez(root / "meshes.npz", vertices=np.tile(corners, (3, 1)), faces=faces * 3, **offsets)
    return root


def _scenes(root, labels, folder_of):
    for split, scene in (("train", "bedroom"), ("test", "office")):
        names = [f"{number}_{scene}_0001_1" for number in (1, 2)]
        entries = [{"scene": scene, "scene_name": name, "filepath": "/gone"} for name in names]
        write(root / f"{split}_database.yaml", yaml.safe_dump(entries))
        for name in names:
            stem = f"{folder_of(split, scene)}/{name}"
            write(root / f"{stem}_input.npy", view(0))
            write(root / f"{stem}_gt.npy", np.c_[ellipsoid(1024), np.resize(labels, 1024)])
    return root


def ssc_pc(root):
    return _scenes(root, (0, 8, 15, 15), lambda split, scene: scene)


def nyucad_pc(root):
    return _scenes(root, (0, 1, 11, 12), lambda split, scene: split)


def make(benchmark, root):
    return globals()[benchmark.replace("-", "_")](root)
