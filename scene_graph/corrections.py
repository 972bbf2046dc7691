"""A person's corrections to one image's record in GQA's format."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Literal, NamedTuple

from reasoning.errors import InputError
from scene_graph.gqa import tidy_label
from scene_graph.scene import SIDEWAYS

Action = Literal[
    "rename", "remove", "add_attribute", "remove_attribute", "add_relation", "remove_relation"
]
Alike = Callable[[str, str], bool]


class Correction(NamedTuple):
    action: Action
    object: str  # its id
    label: str = ""  # the new name, or the attribute or relation
    target: str = ""  # a relation's other object


def corrected(record: dict, corrections: Sequence[Correction], clash: Alike) -> dict:
    """A copy. A new attribute replaces those that it clashes with."""
    record = deepcopy(record)
    for correction in corrections:
        _correct(record["objects"], _checked(correction, record["objects"]), clash)
    return record


def _checked(correction: Correction, objects: dict) -> Correction:
    action, source, label, target = correction
    for key in (source, target)[: 1 + action.endswith("relation")]:
        if key not in objects:
            raise InputError(f"the graph has no object {key!r}")
    if action != "remove" and not (label := tidy_label(label)):
        raise InputError(f"{action} needs a label")
    if source == target or (target and not action.endswith("relation")):
        raise InputError("only a relation has a target, which is another object")
    return correction._replace(label=label)


def _correct(objects: dict, correction: Correction, clash: Alike) -> None:
    action, key, label, target = correction
    item, relation = objects[key], {"name": label, "object": target}
    if action == "rename":
        item["name"] = label
    elif action == "remove":
        del objects[key]
        for other in objects.values():
            other["relations"] = [r for r in other["relations"] if r["object"] != key]
    elif action == "add_attribute":
        stated = (a for a in item["attributes"] if a != label and not clash(a, label))
        item["attributes"] = [*stated, label]
    elif action == "remove_attribute":
        _remove(item["attributes"], label, f"the {item['name']} is not said to be {label!r}")
    elif action == "add_relation":
        item["relations"] += [relation] * (relation not in item["relations"])
    else:
        _remove(item["relations"], relation, f"the {item['name']} has no such relation")
        if label in SIDEWAYS:  # which the other end says too
            converse = {"name": SIDEWAYS[1 - SIDEWAYS.index(label)], "object": key}
            others = objects[target]["relations"]
            objects[target]["relations"] = [other for other in others if other != converse]


def _remove(items: list, item: object, otherwise: str) -> None:
    if item not in items:
        raise InputError(otherwise)
    items.remove(item)
