"""What the whole picture shows: the place, the weather, and whether it is indoors."""

from collections.abc import Mapping, Sequence
from itertools import islice

import torch
from torch import Tensor, nn

from scene_graph.perception.backbone import Detections
from scene_graph.perception.interface import Setting
from scene_graph.scene import INDOOR_PLACE, LOCATION, OUTDOOR_PLACE, WEATHER

PROMPTS = {LOCATION: "place {}", WEATHER: "landscape in {} weather"}  # places need none
_MOST_WEATHERS = 6


def whole_picture(boxes: Detections) -> Tensor:
    """[width]. Each box has attended to the whole picture, and together they cover it."""
    return boxes.embeddings.mean(dim=0)


class SettingHead(nn.Linear):
    def __init__(self, width: int, values: Mapping[str, Sequence[str]]) -> None:
        """`values` lists each kind's, which exclude each other."""
        super().__init__(width, sum(map(len, values.values())))
        self.values = values

    @torch.no_grad()
    def read(self, boxes: Detections) -> Setting:
        logits = self(whole_picture(boxes)).split(list(map(len, self.values.values())))
        chances = {kind: row.softmax(dim=0) for kind, row in zip(self.values, logits, strict=True)}
        indoors, outdoors = chances[LOCATION].tolist()

        def likeliest(kind: str, given: float) -> dict[str, float]:
            row, values = chances.get(kind, torch.zeros(0)), self.values.get(kind, ())
            best = row.argsort(descending=True).tolist()
            return {values[index]: given * float(row[index]) for index in best}

        places = likeliest(INDOOR_PLACE, indoors) | likeliest(OUTDOOR_PLACE, outdoors)
        return Setting(
            dict(sorted(places.items(), key=lambda item: -item[1])),
            likeliest(LOCATION, 1)
            | dict(islice(likeliest(WEATHER, outdoors).items(), _MOST_WEATHERS)),
        )
