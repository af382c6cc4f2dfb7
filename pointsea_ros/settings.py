"""Fills a frozen dataclass from values as JSON and YAML give them, and checks their types."""

from dataclasses import fields, replace
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

Settings = TypeVar("Settings")


def updated(settings: Settings, values: dict[str, Any]) -> Settings:
    original: Any = settings
    kinds: dict[str, Any] = {entry.name: entry.type for entry in fields(original)}
    changes = {}
    for name, value in values.items():
        if name not in kinds:
            raise ValueError(f"there is no setting '{name}' among {', '.join(kinds)}")
        try:
            changes[name] = _as(kinds[name], value)
        except (TypeError, ValueError):
            kind = str(kinds[name]) if get_args(kinds[name]) else kinds[name].__name__
            raise ValueError(f"{name} is {kind.removeprefix('typing.')}, not {value!r}") from None
    return replace(original, **changes)


def _as(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:  # something or None
        return None if value is None else _as(parts[0], value)
    if origin is tuple and isinstance(value, list | tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return tuple(_as(part, item) for part, item in zip(parts, value, strict=True))
    if kind is float and not isinstance(value, bool):
        return float(value)  # YAML reads 1e-4 as text
    if (value in parts) if origin is Literal else type(value) is (origin or kind):
        return value
    raise TypeError
