"""Generated meshes with real dimensions, of everyday shapes that mesh libraries are short of."""

from collections.abc import Callable, Mapping

import numpy as np

from pointsea_ros.training.families import furniture, handheld, street
from pointsea_ros.training.meshes import Mesh

Family = Callable[[np.random.Generator], Mesh]

# Each family, and its share of the generated meshes.
FAMILIES: dict[Family, int] = {
    handheld.carton: 7,
    handheld.can: 4,
    handheld.bottle: 6,
    handheld.bowl: 4,
    handheld.mug: 3,
    handheld.fruit: 5,
    handheld.banana: 1,
    handheld.hand_tool: 6,
    handheld.power_tool: 2,
    handheld.toy: 5,
    furniture.table: 7,
    furniture.chair: 7,
    furniture.sofa: 3,
    furniture.cabinet: 7,
    furniture.bed: 2,
    street.car: 12,
    street.truck: 2,
    street.pedestrian: 3,
    street.cyclist: 2,
    street.pole: 2,
}


# What rooms need more of.
ROOM_FAMILIES: dict[Family, int] = {furniture.screen: 3, furniture.bed: 3, furniture.sofa: 2}


def generate_meshes(
    count: int, seed: int, shares_of: Mapping[Family, int] = FAMILIES
) -> list[Mesh]:
    rng = np.random.default_rng(seed)
    families, shares = list(shares_of), np.array(list(shares_of.values()))
    return [families[i](rng) for i in rng.choice(len(families), count, p=shares / shares.sum())]
