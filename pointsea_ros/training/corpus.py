"""The shapes of a run: a folder's and the generated ones, with some held out."""

from pathlib import Path

from pointsea_ros.models import PointSeaConfig
from pointsea_ros.training.families import ROOM_FAMILIES, generate_meshes
from pointsea_ros.training.meshes import load_meshes
from pointsea_ros.training.recipe import Recipe
from pointsea_ros.training.shapes import Shape, prepare_shapes

_POINTS_PER_FURNISHING = 4096


def split_shapes(
    recipe: Recipe, config: PointSeaConfig, cache: Path
) -> tuple[list[Shape], list[Shape]]:
    """Those to train on and those to validate on, which are the same where the shapes are few."""
    sources = [
        load_meshes(Path(recipe.data), recipe.mesh_scale, recipe.y_up),
        generate_meshes(recipe.generated, seed=0),
    ]
    points, every = config.output_points, 50
    if config.class_names:  # more are held out, so that the rooms have every class
        sources.append(generate_meshes(recipe.generated // 10, 0, ROOM_FAMILIES))
        points, every = _POINTS_PER_FURNISHING, 10
    shapes = [shape for meshes in sources for shape in prepare_shapes(meshes, points, cache)]
    held_out = shapes[every - 1 :: every]
    del shapes[every - 1 :: every]
    return shapes, held_out or shapes
