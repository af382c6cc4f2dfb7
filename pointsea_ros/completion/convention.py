"""Lets a model that was trained on a benchmark complete a scan.

It expects y up, a canonical heading and the whole shape's scale, all of which a box gives. It
predicts no normals and no confidence, so it borrows those of a draft by the default model.
"""

import numpy as np
from scipy.spatial import KDTree

from pointsea_ros.arrays import Array
from pointsea_ros.completion.box import Box
from pointsea_ros.completion.frame import Frame, Observation, clean_sample
from pointsea_ros.completion.inference import Output
from pointsea_ros.completion.result import TOLERANCE, CompletedObject
from pointsea_ros.models import Config

# The box's axes (length, width, up) that become the model's x, y and z.
_ALONG_X, _ALONG_Z = [0, 2, 1], [1, 2, 0]


def canonical_frame(box: Box, convention: str) -> Frame:
    diagonal = float(np.linalg.norm(box.size))
    order, metres_per_unit = {
        "pcn": (_ALONG_X, float(np.max(box.size))),
        "shapenet55": (_ALONG_Z, diagonal / 2),
        "projected": (_ALONG_Z, diagonal),
        "shapenet-part": (_ALONG_X, diagonal / 2),
    }[convention]
    axes = np.asarray(box.rotation, float).T[order]
    return Frame(np.asarray(box.center, float), axes, metres_per_unit)


def observe_in_box(points: Array, box: Box, config: Config) -> Observation:
    frame = canonical_frame(box, config.convention)
    sample = frame.to_model(clean_sample(points, config.input_points)[0])
    return Observation(frame, np.resize(sample, (config.input_points, 3)), np.zeros(0, np.float32))


def with_surface_of(draft: CompletedObject, predicted: Output, frame: Frame) -> Output:
    """Each point takes after the draft's nearest, with less confidence the farther that is."""
    gaps, rows = KDTree(frame.to_model(draft.points)).query(predicted.points)
    agreement = 1 / (1 + (gaps * frame.scale / (TOLERANCE * draft.box.size.max())) ** 2)
    normals = draft.normals[rows] @ frame.axes.T
    return predicted._replace(normals=normals, confidence=draft.confidence[rows] * agreement)
