"""A walk's actions as labelled steps."""

from typing import Literal, TypedDict

from reasoning.walk.environment import Arena, Move
from vqa.agent.facts import NAME, Facts


class Step(TypedDict):
    label: str
    node: int | None  # the object's number in the scene graph; None for a value such as "red"
    box: list[float] | None  # x0 y0 x1 y1 in pixels of the upright photo
    confidence: float  # that the node is there and has this label
    checks: list[str]  # what else the walk tested here, such as "red" or "not small"
    relation: str | None  # the edge that led here; None on the first step
    direction: Literal["forward", "backward"] | None
    relation_confidence: float | None


def reads_name(arena: Arena, action: int) -> bool:
    _, node, label, _ = arena.actions[:, action]
    return arena.labels[label] == NAME and not arena.is_entity[node]


def add_step(steps: list[Step], facts: Facts, action: int, name: int | None = None) -> None:
    """Show one more action. `name` is what to call its target; by default the likeliest name."""
    arena, boxes = facts.arena, facts.scene.boxes
    source, node, label, move = arena.actions[:, action].tolist()
    name = arena.top_label[node] if name is None else name
    if move in (Move.WAIT, Move.STAY):
        return
    if reads_name(arena, action):  # which is not shown as a hop
        steps[-1]["label"] = arena.labels[name]
        steps[-1]["confidence"] = _confidence(arena, source, name)
        return
    step = Step(
        label=arena.labels[name], node=None, box=None, confidence=_confidence(arena, node, name),
        checks=[], relation=None, direction=None, relation_confidence=None,
    )  # fmt: skip
    if arena.is_entity[node] and boxes is not None:
        step["node"] = node
        step["box"] = [round(side, 1) for side in boxes[node].tolist()]
    if move != Move.ENTER:
        step["relation"] = arena.labels[label]
        step["direction"] = "forward" if move == Move.FORWARD else "backward"
        step["relation_confidence"] = round(float(arena.confidence[action]), 4)
    steps.append(step)


def last_box(steps: list[Step]) -> list[float] | None:
    """Of the last object on the walk."""
    return next((step["box"] for step in reversed(steps) if step["box"]), None)


def _confidence(arena: Arena, node: int, name: int) -> float:
    nodes, names = arena.naming
    share = arena.naming_share[(nodes == node) & (names == name)].sum()
    return round(float(share * arena.presence[node]), 4)
