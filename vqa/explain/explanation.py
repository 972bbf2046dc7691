"""The walks behind an answer, in words."""

from typing import TypedDict

from reasoning.walk.readout import Kind
from vqa.agent.steps import Step
from vqa.agent.trace import Trace
from vqa.agent.walker import Support

NO_OBJECTS = "the graph has no objects"
_FAINT = 0.5  # a failed walk's weakest part is pointed out if it is less sure than this
_GUESS = "no walk fits the question well; best guess: "


class Path(TypedDict):
    text: str
    steps: list[Step]
    score: float | None  # for a claim, which holds if this is above the threshold
    threshold: float | None


def explain(support: Support, kind: Kind, is_weighed: bool = False) -> tuple[str, list[Path]]:
    """`is_weighed` says that a VLM had its say too, so that a weak walk is no mere guess."""
    paths = [_path(trace, support.is_guess or is_weighed, is_weighed) for trace in support.traces]
    lead = _GUESS * (support.is_guess and not is_weighed)
    if kind == Kind.COUNT:
        lead += f"{len(paths)} found: " if paths else "none found"
    return lead + "; ".join(path["text"] for path in paths), paths


def path_of(steps: list[Step], mark_faint: bool = False) -> Path:
    return Path(text=in_words(steps, mark_faint), steps=steps, score=None, threshold=None)


def _path(trace: Trace, is_doubtful: bool, is_weighed: bool) -> Path:
    steps, misfit, ends_as_claimed, score, threshold = trace
    if score is None or threshold is None:
        return path_of(steps, is_doubtful)
    text = in_words(steps, is_weighed)
    if score <= threshold and misfit == 0:
        steps, text = [], "nothing in the scene matches"
    elif score > threshold and not ends_as_claimed:
        text = f"assumed, with no direct evidence; closest is {text}"
    elif score <= threshold:
        text = f"no match, closest is {in_words(steps, mark_faint=True)}"
    return Path(text=text, steps=steps, score=round(score, 4), threshold=round(threshold, 4))


def percent(chance: float) -> str:
    return f"{chance:.0%}" if chance > 0.005 else "<1%"


def in_words(steps: list[Step], mark_faint: bool = False) -> str:
    """Such as `man [young] -holding-> racket`, or `table <-on- cup` against an edge."""

    def sureness(confidence: float | None) -> str:
        is_marked = mark_faint and confidence is not None and confidence == faintest < _FAINT
        return f" ({percent(confidence or 0)})" if is_marked else ""

    faintest = min(min(step["confidence"], step["relation_confidence"] or 1) for step in steps)
    parts = []
    for step in steps:
        if step["relation"] is not None:
            edge = f"{step['relation']}{sureness(step['relation_confidence'])}"
            parts.append(f"-{edge}->" if step["direction"] == "forward" else f"<-{edge}-")
        checks = f" [{', '.join(step['checks'])}]" if step["checks"] else ""
        parts.append(f"{step['label']}{sureness(step['confidence'])}{checks}")
    return " ".join(parts)
