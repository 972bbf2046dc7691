"""The one configuration mechanism: frozen dataclasses, and plain data that overrides them."""

from collections.abc import Mapping
from dataclasses import Field, field, fields, is_dataclass, replace
from typing import Any, TypeVar

from reasoning.errors import InputError

Config = TypeVar("Config", bound=Any)


def setting(default: Any, text: str, choices: str = "") -> Any:
    """A field that is also a command's option."""
    return field(default=default, metadata={"help": text, "choices": choices.split()})


def user_settings(config: Any) -> dict[str, Field]:
    return {part.name: part for part in fields(config) if part.metadata}


def check_settings(config: Any, *positive: str) -> None:
    """Each is one of its choices, if it has any, and those named are above 0."""
    for part in fields(config):
        choices, value = part.metadata.get("choices"), getattr(config, part.name)
        if choices and value not in choices:
            raise InputError(f"{part.name} must be one of {', '.join(choices)}, not {value!r}")
        if part.name in positive and value <= 0:
            raise InputError(f"{part.name} must be above 0")


def override(config: Config, changes: Mapping[str, Any], prefix: str = "") -> Config:
    """A copy with nested `changes` applied. Unknown keys and wrong types are refused."""
    known = [field.name for field in fields(config)]
    updates = {}
    for key, value in changes.items():
        if key not in known:
            raise InputError(f"unknown setting {prefix}{key}; choose from {', '.join(known)}")
        current = getattr(config, key)
        if is_dataclass(current) and isinstance(value, Mapping):
            value = override(current, value, f"{prefix}{key}.")
        elif type(current) is float and type(value) is int:
            value = float(value)
        if type(value) is not type(current):
            raise InputError(
                f"setting {prefix}{key} must be {type(current).__name__}, not {value!r}"
            )
        if type(value) in (int, float) and not value >= 0:
            raise InputError(f"setting {prefix}{key} must be 0 or more, not {value!r}")
        updates[key] = value
    return replace(config, **updates)
