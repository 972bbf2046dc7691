"""A transformers detector with a fixed list of classes, such as DETR."""

import torch

from scene_graph.detectors.proposals import LEAST_SCORE, Proposals
from scene_graph.photo import Photo
from scene_graph.pretrained import Pretrained


class ClosedSetDetector:
    def __init__(self, source: Pretrained, device: torch.device) -> None:
        self._model, self._device = source.model().to(device).eval(), device
        self._processor = source.part("AutoImageProcessor")

    @torch.no_grad()
    def propose(self, photo: Photo) -> Proposals:
        inputs = self._processor(images=photo.image, return_tensors="pt").to(self._device)
        [found] = self._processor.post_process_object_detection(
            self._model(**inputs), threshold=LEAST_SCORE, target_sizes=[(1, 1)]
        )
        names = [self._model.config.id2label[label] for label in found["labels"].tolist()]
        return Proposals(found["boxes"].cpu(), names, found["scores"].cpu())
