"""A node's parameters as a frozen dataclass: declared, checked and kept current from its fields."""

from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, Generic, TypeVar, get_args

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from pointsea_ros.pipeline.locate import Locator


def parameter(
    default: Any, description: str, limits: tuple[float, float] | None = None, live: bool = True
) -> Any:
    """A settings field. One that is not `live` is read when the node is configured."""
    return field(default=default, metadata={"about": description, "limits": limits, "live": live})


@dataclass(frozen=True)
class NodeSettings:
    autostart: bool = parameter(True, "Configure and activate at start-up.", live=False)
    sensor_frame: str = parameter("", "The sensor's tf frame; empty finds one.")
    gravity_frame: str = parameter("", "A tf frame whose z axis is up; empty finds one.")
    tf_timeout: float = parameter(0.2, "Seconds to wait for tf that is late.", (0.0, 10.0))

    @property
    def locator(self) -> Locator:
        return Locator(self.sensor_frame, self.gravity_frame)


@dataclass(frozen=True)
class ModelSettings(NodeSettings):
    model: str = parameter("default", "A shipped model's name, or a path.", live=False)
    device: str = parameter("auto", "auto, cpu, cuda or cuda:N.", live=False)
    threads: int = parameter(
        0, "CPU threads; 0 is one for each core, up to 4.", (0, 256), live=False
    )

    def use_threads(self) -> None:
        import torch  # the segment node does without it

        torch.set_num_threads(self.threads or min(torch.get_num_threads(), 4))


Settings = TypeVar("Settings", bound=NodeSettings)


class Parameters(Generic[Settings]):
    def __init__(self, node: Node, defaults: Settings) -> None:
        self.current = defaults
        self.configured = False
        self._fields = {entry.name: entry for entry in fields(defaults)}
        node.add_on_set_parameters_callback(self._update)
        for name, entry in self._fields.items():
            # rclpy cannot type an empty list, and would refuse `1` for `1.0`. We check types.
            descriptor = ParameterDescriptor(
                description=entry.metadata["about"], dynamic_typing=True
            )
            if limits := entry.metadata["limits"]:
                ends = dict(zip(("from_value", "to_value"), limits, strict=True))
                if entry.type is int:
                    descriptor.integer_range = [IntegerRange(**ends)]
                else:
                    descriptor.floating_point_range = [FloatingPointRange(**ends)]
            node.declare_parameter(name, None if entry.default == () else entry.default, descriptor)

    def _update(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            ours = [given for given in parameters if given.name in self._fields]
            changes = {p.name: self._checked(self._fields[p.name], p.value) for p in ours}
            self.current = replace(self.current, **changes)
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _checked(self, entry: Field[Any], value: Any) -> Any:
        name, limits = entry.name, entry.metadata["limits"]
        if item_types := get_args(entry.type):
            value = () if value is None else tuple(value) if _is_list(value) else (value,)
            if item_types[0] is float:
                value = tuple(float(item) if type(item) is int else item for item in value)
            if any(type(item) is not item_types[0] for item in value):
                raise ValueError(f"{name} must be a list of {item_types[0].__name__}, not {value}")
        elif entry.type is float and type(value) is int:
            value = float(value)
        elif type(value) is not entry.type:
            raise ValueError(f"{name} must be a {type(entry.default).__name__}, not {value!r}")
        if limits and not limits[0] <= value <= limits[1]:
            raise ValueError(f"{name} must be from {limits[0]} to {limits[1]}, not {value}")
        if self.configured and not entry.metadata["live"] and value != getattr(self.current, name):
            raise ValueError(f"{name} can change only while the node is unconfigured")
        return value


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)
