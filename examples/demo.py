"""Sends a generated table scene through the real node, over DDS, and draws what comes back.

Usage: python examples/demo.py PICTURE.png
"""

import sys
from pathlib import Path
from statistics import median

import numpy as np

from pointsea_ros import picture
from pointsea_ros.io.cloud import Cloud
from pointsea_ros.io.pointcloud2 import decode
from pointsea_ros.nodes.messages import build
from pointsea_ros.nodes.rig import CAMERA_FRAME, completion_rig
from pointsea_ros.training.tabletop import table_scene

FRAMES = 20


def draw(scene, result):
    """Before and after, from the side, where the camera's blind spots show."""
    seen = np.isfinite(scene.points[..., 0])
    table = scene.points[seen & (scene.instances == 0)], picture.BACKGROUND_COLOUR
    before = [table, (scene.points[scene.instances > 0], picture.OBSERVED_COLOUR)]
    after = [table]
    for cloud in (decode(entry.cloud) for entry in result.objects):
        observed = cloud.fields["observed"] == 1
        after.append((cloud.points[observed], picture.OBSERVED_COLOUR))
        after.append((cloud.points[~observed], picture.PREDICTED_COLOUR))

    towards, up = np.array([(-0.75, 0.66, -0.5), (0, 0, 1)]) @ scene.camera_pose[:3, :3]
    fit = np.concatenate([points for points, _ in after[1:]])
    panels = {"What the camera saw, from behind": before, "What the node published": after}
    images = [
        picture.draw(p, towards, up, (700, 480), fit, title, dot=3) for title, p in panels.items()
    ]
    return picture.sheet(images, columns=2)


def main(path):
    scene = table_scene(seed=3)
    cloud = Cloud(scene.points.reshape(-1, 3), {"instance": scene.instances.ravel().astype("u4")})
    message = build.cloud(build.header(CAMERA_FRAME, 0), cloud, height=len(scene.points))
    print("Starting completion_node. The first start compiles its kernels.", flush=True)
    with completion_rig(scene.camera_pose) as node:
        for _ in range(FRAMES):
            node.complete(message)
        result, latencies = node.result, node.latencies

    for entry in result.objects:
        size = f"{entry.size.x:.3f} x {entry.size.y:.3f} x {entry.size.z:.3f} m"
        print(f"object {entry.id}: {entry.status}, {size}, confidence {entry.confidence:.2f}")
    print(f"latency: {1000 * median(latencies):.0f} ms from publish to result (median of {FRAMES})")
    draw(scene, result).save(path)
    print(f"picture: {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo.png"))
