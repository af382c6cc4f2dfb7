import numpy as np
import pytest

from pointsea_ros.io.cloud import Cloud
from pointsea_ros.pipeline.inbox import Inbox
from pointsea_ros.pipeline.locate import Placement
from pointsea_ros.pipeline.objects import ObjectPipeline, joined_cloud
from pointsea_ros.pipeline.split import Segment, Segmented, Splitter

POINTS = np.arange(1.0, 16).reshape(5, 3)
IDS = np.array([4, 0, -1, 4, 1])


@pytest.mark.parametrize(
    ("fields", "options", "expected"),
    [
        ({}, {}, {None: 5}),
        ({"instance": IDS}, {}, {1: 1, 4: 2}),
        ({"label": IDS.astype("u4")}, {}, {1: 1, 4: 2}),
        ({"object_id": np.where(IDS < 0, np.nan, IDS)}, {}, {1: 1, 4: 2}),
        ({"cluster_id": IDS}, {}, {0: 1, 1: 1, 4: 2}),
        ({"label": IDS * 0 + 9, "instance_id": IDS}, {}, {1: 1, 4: 2}),
        ({"label": IDS}, {"background_ids": [1]}, {0: 1, 4: 2}),
        ({"label": IDS * 0, "own": IDS}, {"instance_field": "own"}, {1: 1, 4: 2}),
        ({"label": IDS * 0}, {}, {}),
    ],
)
def test_ids_split_a_cloud(fields, options, expected):
    segments = Splitter(**options).split(Cloud(POINTS, fields)).segments
    assert {segment.id: len(segment.points) for segment in segments} == expected


def test_an_object_takes_its_commonest_class():
    cloud = Cloud(
        POINTS, {"instance": np.array([1, 1, 1, 2, 2]), "kind": np.array([1, 0, 1, 5, 5])}
    )
    segments = Splitter(class_field="kind", class_names=("cup", "can")).split(cloud).segments
    assert [(s.class_id, s.class_name) for s in segments] == [(1, "can"), (5, "")]


def test_a_field_that_is_missing_or_holds_no_ids_is_refused():
    with pytest.raises(ValueError, match="no field 'own'"):
        Splitter("own").split(Cloud(POINTS))
    with pytest.raises(ValueError, match="does not hold ids"):
        Splitter().split(Cloud(POINTS, {"label": IDS / 3}))


def test_ids_are_unique_within_a_frame(completer):
    segments = [Segment(number, POINTS) for number in (None, 1, 1, 7)]
    detections = ObjectPipeline(completer).process(Segmented(segments), Placement(None, None))
    assert [detection.id for detection in detections] == [2, 1, 3, 7]
    assert joined_cloud(detections).fields["instance"][::5].tolist() == [2, 1, 3, 7]


def test_a_tables_pieces_pass_through_and_what_is_far_along_its_plane_does_not(completer):
    rng = np.random.default_rng(0)
    table = rng.uniform(0, (1, 0.6, 0.004), (3000, 3)) + (0, 0, 1)
    piece = table[:300] * (0.1, 0.1, 1) + (1.1, 0, 0)
    far_thing = rng.uniform(0, 0.1, (300, 3)) + (20, 0, 1)
    segmented = Segmented([Segment(None, points) for points in (table, piece, far_thing)])
    detections = ObjectPipeline(completer).process(segmented, Placement(None, None))
    assert [d.completed.status == "flat" for d in detections] == [True, True, False]


def drain(inbox):
    return [(frame.stamp, clouds) for frame, clouds in iter(inbox.take, None)]


def test_only_whole_older_frames_are_dropped():
    inbox = Inbox()
    for cloud, stamp in ("a1", "b1", "c2", "d2", "e3", "f1", "g3"):
        inbox.put(cloud, int(stamp), 0)
    assert (drain(inbox), inbox.dropped_clouds) == ([(3, ["e", "g"])], 5)


def test_a_frame_that_was_begun_is_finished():
    inbox = Inbox()
    inbox.put("a", 1, 0)
    inbox.take()
    for cloud, stamp in ("b1", "c2", "d3"):
        inbox.put(cloud, int(stamp), 0)
    assert drain(inbox) == [(1, ["b"]), (3, ["d"])]


def test_a_frame_gathers_until_a_newer_one_comes():
    inbox = Inbox()
    inbox.put("a", 1, 1.0)
    assert drain(inbox) == []
    inbox.put("b", 2, 1.0)
    assert drain(inbox) == [(1, ["a"])]


def test_unstamped_clouds_do_not_pile_up_in_one_frame():
    inbox = Inbox()
    for cloud in "abc":
        inbox.put(cloud, 0, 0)
    assert drain(inbox) == [(0, ["c"])]
