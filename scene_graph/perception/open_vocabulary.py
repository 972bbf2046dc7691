"""Any OWL-ViT or OWLv2 checkpoint, asked for every known name."""

from collections.abc import Sequence

from torchvision.ops import nms

from scene_graph.detectors.proposals import LEAST_SCORE, Proposals
from scene_graph.perception.backbone import Backbone
from scene_graph.photo import Photo

_OVERLAP = 0.5


class OpenVocabularyDetector:
    def __init__(self, model: Backbone, names: Sequence[str]) -> None:
        self._model, self._names, self._texts = model, names, model.embed_once(names)
        model.load()

    def propose(self, photo: Photo) -> Proposals:
        found = self._model.detect(photo.image)
        scores, names = found.logits(self._texts).sigmoid().max(dim=1)
        likely = (scores >= LEAST_SCORE).nonzero()[:, 0]
        kept = likely[nms(found.boxes[likely], scores[likely], _OVERLAP)]
        return Proposals(
            found.boxes[kept], [self._names[name] for name in names[kept]], scores[kept]
        )
