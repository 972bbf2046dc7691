"""An answer's walks, drawn on the photo."""

from PIL import Image

from reasoning.graph import Graph
from scene_graph.drawing import BLUE, GREEN, GREY, Arrow, Box, draw
from scene_graph.photo import Photo, load_photo, read_photo
from scene_graph.regions import Regions
from vqa.explain.answers import Answer
from vqa.pipeline import Source

_BARELY_SEEN = 0.1  # a box must not state a name this faint as if it were a finding


def draw_answer(image: Source, question: str, answer: Answer) -> Image.Image:
    """A walk starts blue and ends green, or grey if it fell short. A graph gets a blank page."""
    boxes: list[Box] = []
    arrows: list[Arrow] = []
    drawn: dict[int | None, int] = {}  # box by node, since two walks may share one
    for path in answer["paths"]:
        fell_short = path["score"] is not None and path["score"] <= (path["threshold"] or 0)
        objects = [step for step in path["steps"] if step["box"] is not None]
        previous, through = None, ""
        for step in path["steps"]:
            if step["box"] is None:  # a value is written on its object's box
                through = f"same {step['relation']}"
                if previous is not None:
                    joiner = "," if ":" in boxes[previous].label else ":"
                    note = f"{joiner} {step['label']}{'?' * fell_short}"
                    boxes[previous] = boxes[previous]._replace(label=boxes[previous].label + note)
                continue
            if step["node"] not in drawn:
                drawn[step["node"]] = len(boxes)
                colour = BLUE if step is not objects[-1] else GREY if fell_short else GREEN
                label = " ".join([*step["checks"], step["label"]])
                if step["confidence"] < _BARELY_SEEN:
                    label += f" ({step['confidence']:.0%})"
                boxes.append(Box(step["box"], label, colour))
            here = drawn[step["node"]]
            if previous is not None and previous != here:
                ends = (previous, here) if step["direction"] == "forward" else (here, previous)
                arrows.append(Arrow(*ends, through or str(step["relation"])))
            previous, through = here, ""
    caption = [question, f"{answer['answer']} (confidence {answer['score']:.2f})", answer["walk"]]
    return draw(_backdrop(image), boxes, list(dict.fromkeys(arrows)), caption)


def _backdrop(image: Source) -> Photo:
    if not isinstance(image, Graph | Regions):
        return load_photo(image)
    if isinstance(image, Regions) and image.jpeg:
        return Photo(read_photo(image.jpeg).image, image.size)
    size = image.size if isinstance(image, Regions) else image.canvas or (1, 1)
    width, height = (max(1, round(side)) for side in size)
    return Photo(Image.new("RGB", (1, 1), "#e8e8e8"), (width, height))
