"""A closed mesh of a completed object.

The normals give a smooth inside-outside function (Poisson reconstruction, solved by FFT). Walls
too thin for it, such as a mug's, are added as a shell around their points. The level set of the
two is closed whatever the points were.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from pointsea_ros.arrays import Array
from pointsea_ros.completion.box import Box

MOST_TRIANGLES = 1500
_CELLS, _MARGIN = 36, 6
_NEIGHBOURS = 8
_FEWEST_CELLS = 25  # a smaller part is a speck


@dataclass(frozen=True)
class ObjectMesh:
    vertices: Array  # (V, 3) float64
    triangles: Array  # (T, 3), anticlockwise from outside
    centroid: Array  # (3,) of the enclosed volume
    volume: float


def import_open3d() -> ModuleType:
    try:
        import open3d
    except ImportError as error:
        raise OSError(
            f"meshes and windows need Open3D ({error}): "
            "pip install open3d; sudo apt install libusb-1.0-0 libgl1 libegl1"
        ) from error
    return open3d


def closed_mesh(points: Array, normals: Array, confidence: Array, box: Box) -> ObjectMesh:
    """From (N, 3) points and outward normals, and their oriented box."""
    centre, rotation, size = box.center, box.rotation, box.size
    cell = float(size.max()) / _CELLS
    shape = np.ceil(size / cell).astype(int) + 2 * _MARGIN
    middle = (shape - 1) / 2
    places = (points - centre).astype(float) @ rotation / cell + middle
    inside = ((places >= 3) & (places <= shape - 4)).all(1)
    solidity = _solidity(places[inside], normals[inside] @ rotation, confidence[inside], shape)
    vertices, triangles = _surface(solidity)

    a, b, c = vertices[triangles.T]
    volumes = np.einsum("nd,nd->n", a, np.cross(b, c)) / 6
    centroid = volumes @ (a + b + c) / 4 / volumes.sum()
    if volumes.sum() < 0:
        triangles = triangles[:, ::-1]
    placed = (np.vstack([vertices, centroid]) - middle) * cell @ rotation.T + centre
    return ObjectMesh(
        placed[:-1], triangles.copy(), placed[-1], abs(float(volumes.sum())) * cell**3
    )


def _solidity(places: Array, normals: Array, confidence: Array, shape: Array) -> Array:
    """A grid that is positive inside the object. `places` are in cells."""
    gaps = KDTree(places).query(places, [_NEIGHBOURS + 1])[0][:, 0]
    areas = np.pi * np.minimum(gaps, 2 * np.median(gaps)) ** 2 / _NEIGHBOURS
    cells = np.ravel_multi_index(tuple(places.round().astype(int).T), shape)

    def spread(values: Array) -> Array:
        return np.bincount(cells, values, shape.prod()).reshape(shape)

    waves = np.meshgrid(
        *map(fft.fftfreq, shape[:2]), fft.rfftfreq(shape[2]), indexing="ij", sparse=True
    )
    squared = sum(wave**2 for wave in waves) + 1e-12
    flux = sum(
        wave * fft.rfftn(spread(areas * n)) for wave, n in zip(waves, normals.T, strict=True)
    )
    body = fft.irfftn(1j * flux * np.exp(-14 * squared) / (2 * np.pi * squared), tuple(shape))
    body -= body[0].mean()
    # Areas are only estimates, so a thick body's own level is more exact than one half.
    body -= np.clip(np.average(body.flat[cells], weights=areas), 0.35, 0.6)

    # A thin wall's normals are one-sided, and would fill its hollow. Inside has surface all round.
    enclosure = np.ones_like(body)
    for axis, normal in enumerate(normals.T):
        cover = ndimage.gaussian_filter(spread(areas * np.abs(normal)), 1.2)
        before = np.cumsum(cover, axis)
        after = before.take([-1], axis) - before + cover
        enclosure = np.minimum(enclosure, np.minimum(before, after))
    # A gap among the points is no tunnel.
    body = np.minimum(body, 2 * ndimage.grey_closing(enclosure, 5) - 0.4)

    uncovered = ndimage.maximum_filter(body, 3).flat[cells] < 0.12
    walls = spread(
        2 * areas * uncovered * np.clip(4 * confidence - 0.6, 0, 1)
    )  # guesses would be warts
    shell = ndimage.gaussian_filter(np.minimum(walls, 1), 0.75) - 0.19
    solidity = np.maximum(body, shell)
    solidity -= min(solidity.max() / 2, solidity.max() - 1e-3, 0)

    parts, _ = ndimage.label(ndimage.binary_fill_holes(solidity > 0))
    volumes = np.bincount(parts.ravel())
    volumes[0] = 0
    solid = (volumes >= min(volumes.max(), _FEWEST_CELLS))[parts]
    solid[[0, -1]] = solid[:, [0, -1]] = solid[:, :, [0, -1]] = False
    return np.where(solid, np.maximum(solidity, 1e-3), np.minimum(solidity, -1e-3))


def _surface(solidity: Array) -> tuple[Array, Array]:
    open3d = import_open3d()
    volume = open3d.core.Tensor(np.ascontiguousarray(solidity.T, np.float32))
    mesh = open3d.t.geometry.TriangleMesh.create_isosurfaces(volume).to_legacy()
    mesh = mesh.simplify_quadric_decimation(MOST_TRIANGLES)
    vertices, triangles = np.array(mesh.vertices), np.array(mesh.triangles)
    # Collapsing edges can pinch a thin wall into two faces back to back, which enclose nothing.
    _, groups, counts = np.unique(
        np.sort(triangles), axis=0, return_inverse=True, return_counts=True
    )
    used, triangles = np.unique(triangles[counts[groups.ravel()] == 1], return_inverse=True)
    return vertices[used], triangles.reshape(-1, 3)
