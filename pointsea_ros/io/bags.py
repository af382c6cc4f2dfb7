"""ROS 1 and ROS 2 bags, through `rosbags`, as streams of ROS 2 messages."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags import interfaces, rosbag1, rosbag2
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pointsea_ros.files import atomic_path

CLOUD, IMAGE, COMPRESSED_IMAGE, CAMERA_INFO = (
    f"sensor_msgs/msg/{name}" for name in ("PointCloud2", "Image", "CompressedImage", "CameraInfo")
)
TF, MARKERS = "tf2_msgs/msg/TFMessage", "visualization_msgs/msg/MarkerArray"
FORMAT_VERSION = 1  # of our topics, messages and notes in a bag

_OLD_TYPES = {"tf/msg/tfMessage": TF}
_NOTE_PREFIX = "pointsea_"
_READ_ERRORS = (AnyReaderError, SerdeError, rosbag1.ReaderError, rosbag2.ReaderError)
_NEVER = interfaces.QosTime(2147483647, 4294967295)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    1,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    interfaces.QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class Record(NamedTuple):
    topic: str
    time: int  # nanoseconds
    data: bytes  # CDR


@dataclass(frozen=True)
class Recording:
    """A bag, or a data set that reads like one."""

    topics: dict[str, str]  # the type of each
    read: Callable[[Collection[str]], Iterator[Record]]  # those topics' records, in time order
    counts: dict[str, int]  # by topic
    notes: dict[str, str] = field(default_factory=dict)

    def first(self, topic: str) -> Any:
        return self.decode(next(self.read([topic])))

    def decode(self, record: Record) -> Any:
        try:
            return typestore().deserialize_cdr(record.data, self.topics[record.topic])
        except SerdeError as error:
            raise ValueError(f"a message on {record.topic} is damaged: {error}") from error


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in Path(__file__).with_name("interfaces").glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"pointsea_ros/msg/{path.stem}"))
    return store


def make(kind: str, **fields: Any) -> Any:
    """The message factory for bags."""
    store, name = typestore(), kind if "/msg/" in kind else kind.replace("/", "/msg/")
    for key, (shape, detail) in store.fielddefs[name][1]:
        if key not in fields:
            fields[key] = _default(shape, detail)
        elif isinstance(fields[key], bytes):
            fields[key] = np.frombuffer(fields[key], np.uint8)
    return store.types[name](**fields)


def record(topic: str, time: int, message: Any) -> Record:
    return Record(topic, time, bytes(typestore().serialize_cdr(message, message.__msgtype__)))


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in (".bag", ".mcap", ".db3") or (path / "metadata.yaml").exists()


def read_bag(path: Path) -> Recording:
    def kind(connection: interfaces.Connection) -> str:
        return _OLD_TYPES.get(connection.msgtype, connection.msgtype)

    def name(connection: interfaces.Connection) -> str:
        return "/" + connection.topic.lstrip("/")

    def read(wanted: Collection[str]) -> Iterator[Record]:
        with _opened(path) as reader:
            chosen = [connection for connection in reader.connections if name(connection) in wanted]
            for connection, time, data in reader.messages(chosen) if chosen else ():
                if not reader.is2:
                    data = bytes(typestore().ros1_to_cdr(data, kind(connection)))
                yield Record(name(connection), time, bytes(data))

    with _opened(path) as reader:
        # A ROS 1 message converts only where ROS 2 kept its layout, as it did for these.
        convertible = (CLOUD, IMAGE, COMPRESSED_IMAGE, CAMERA_INFO, TF)
        usable = [
            c for c in reader.connections if c.msgcount and (reader.is2 or kind(c) in convertible)
        ]
        [inner] = reader.readers
        custom = (
            inner.storage.metadata.custom if isinstance(inner, rosbag2.Reader) else None
        ) or {}
    notes = {
        k.removeprefix(_NOTE_PREFIX): v for k, v in custom.items() if k.startswith(_NOTE_PREFIX)
    }
    topics = {name(connection): kind(connection) for connection in usable}
    counts = {topic: sum(c.msgcount for c in usable if name(c) == topic) for topic in topics}
    return Recording(topics, read, counts, notes)


@contextmanager
def write_bag(
    path: Path, topics: dict[str, str], notes: dict[str, str]
) -> Iterator[Callable[[Record], None]]:
    """Version 8 on sqlite3, which every distribution from Humble on plays. Whole, or not there."""
    with atomic_path(path) as partial, rosbag2.Writer(partial, version=8) as writer:
        for key, value in (notes | {"format_version": str(FORMAT_VERSION)}).items():
            writer.set_custom_data(_NOTE_PREFIX + key, value)
        connections = {
            topic: writer.add_connection(
                topic,
                kind,
                typestore=typestore(),
                offered_qos_profiles=[_LATCHED] if topic.endswith("tf_static") else [],
            )
            for topic, kind in topics.items()
        }
        yield lambda entry: writer.write(connections[entry.topic], entry.time, entry.data)


@contextmanager
def _opened(path: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([path], default_typestore=typestore()) as reader:
            yield reader
    except _READ_ERRORS as error:
        raise ValueError(f"cannot read the bag {path}: {error}") from error


def _default(shape: Nodetype, detail: Any) -> Any:
    if shape is Nodetype.NAME:
        return make(detail, **({"w": 1.0} if detail.endswith("/Quaternion") else {}))
    if shape is Nodetype.BASE:
        return {"string": "", "bool": False}.get(detail[0], 0)
    (item_shape, item), length = detail
    length = length if shape is Nodetype.ARRAY else 0
    if item_shape is Nodetype.BASE and item[0] != "string":
        return np.zeros(length, "uint8" if item[0] in ("byte", "char") else item[0])
    return [_default(item_shape, item) for _ in range(length)]
