"""OWL-ViT: one pass over a photo gives boxes, each with an embedding that any text can score."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_convert, roi_align

from reasoning.devices import fast_dtype, mixed_precision
from scene_graph.pretrained import load_pretrained, load_tokenizer

THUMBNAIL_SIDE = 6
_CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
_CLIP_STD = (0.26862954, 0.26130258, 0.27577711)


class Detections(NamedTuple):
    """Candidate boxes. A text's logit for a box is (cosine + shift) * scale."""

    boxes: Tensor  # [n, 4] x0 y0 x1 y1 as fractions of the photo
    embeddings: Tensor  # [n, width], unit length
    shift: Tensor  # [n, 1]
    scale: Tensor  # [n, 1]
    thumbnails: Tensor  # [n, THUMBNAIL_SIDE ** 2, 3] RGB in 0..1, for colours

    def select(self, rows: Tensor) -> Detections:
        return Detections(*(field[rows] for field in self))

    @staticmethod
    def concatenate(parts: Sequence[Detections]) -> Detections:
        return Detections(*map(torch.cat, zip(*parts, strict=True)))


class OwlDetector:
    def __init__(self, name: str, input_side: int, device: torch.device) -> None:
        from transformers import OwlViTForObjectDetection

        self.model = load_pretrained(OwlViTForObjectDetection, name, "--detector").to(device)
        self.tokenizer = load_tokenizer(name, "--detector")
        self.input_side = input_side
        self.device = device
        # The heads stay in float32: bfloat16 would move a box by whole pixels.
        self.dtype = fast_dtype(device)
        for layer in self.model.owlvit.vision_model.encoder.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.to(self.dtype)

    @torch.no_grad()
    def detect(self, image: Image.Image) -> Detections:
        """Candidates for one upright RGB image; the result is on the CPU."""
        side = self.input_side
        resized = np.array(image.resize((side, side), Image.Resampling.BICUBIC))
        pixels = torch.from_numpy(resized).to(self.device) / 255
        normalised = (pixels - pixels.new_tensor(_CLIP_MEAN)) / pixels.new_tensor(_CLIP_STD)
        with mixed_precision(self.device, self.dtype):
            grid, _ = self.model.image_embedder(
                normalised.permute(2, 0, 1)[None], interpolate_pos_encoding=True
            )
        grid = grid.float()
        patches = grid.flatten(1, 2)
        centred = self.model.box_predictor(patches, grid, interpolate_pos_encoding=True)[0]
        boxes = box_convert(centred, "cxcywh", "xyxy").clamp(0, 1)
        crops = roi_align(pixels.permute(2, 0, 1)[None], [boxes * side], THUMBNAIL_SIDE, 1.0, 2)
        head = self.model.class_head
        fields = (
            boxes,
            F.normalize(head.dense0(patches[0]), dim=-1),
            head.logit_shift(patches[0]),
            F.elu(head.logit_scale(patches[0])) + 1,
            crops.flatten(2).transpose(1, 2),
        )
        return Detections(*(field.cpu() for field in fields))

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, width] unit vectors in the boxes' space, on the CPU."""
        owl, rows = self.model.owlvit, []
        for start in range(0, len(texts), 256):
            prompts = [f"a photo of a {text}" for text in texts[start : start + 256]]
            tokens = self.tokenizer(
                prompts, padding=True, truncation=True, max_length=16, return_tensors="pt"
            ).to(self.device)
            rows.append(owl.text_projection(owl.text_model(**tokens).pooler_output))
        return F.normalize(torch.cat(rows), dim=-1).cpu()
