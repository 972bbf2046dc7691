"""A closer look at single boxes, by SigLIP: to teach the heads, and to answer carefully."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.devices import fast_dtype
from reasoning.precision import cast_linear_layers
from reasoning.tracing import Traceable, as_traced, traced
from scene_graph.perception.pixels import square_pixels
from scene_graph.pretrained import Pretrained, cached_vectors

_SIDE = 192
_MARGIN, _LEAST_MARGIN = 0.1, 4  # around a box: a share of its side, and pixels
_TEXT_PIECES = 64  # SigLIP knows no other length


class _CropTower(nn.Module):
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        cast_linear_layers(model.vision_model.encoder, dtype)
        self.model = model.vision_model

    def forward(self, pixels: Tensor) -> Tensor:
        pooled = self.model(2 * pixels[None] - 1, interpolate_pos_encoding=True).pooler_output
        return F.normalize(pooled[0], dim=0)


class CropEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        self._source, self._device = Pretrained("AutoModel", name, "--magnifier"), device

    @torch.no_grad()
    def look(self, image: Image.Image, box: Tensor) -> Tensor:
        """A unit vector for a box, which is given in fractions of the image."""
        size = torch.tensor(image.size)
        low, high = box.view(2, 2) * size
        margin = (_MARGIN * (high - low)).clamp(min=_LEAST_MARGIN)
        corners = torch.cat([(low - margin).clamp(min=0), (high + margin).minimum(size)])
        left, top, right, bottom = corners.round().tolist()
        pixels = square_pixels(image.crop((left, top, right, bottom)), _SIDE)
        with as_traced():
            return self._tower(pixels.to(self._device)).cpu()

    def look_at_all(self, image: Image.Image, boxes: Tensor) -> Tensor:
        """[boxes, width], kept on disk for later runs."""
        key = (
            self._source.identity(),
            _SIDE,
            hashlib.sha256(image.tobytes()).digest(),
            boxes.mul(200).round().tolist(),
        )
        return cached_vectors(key, lambda: torch.stack([self.look(image, box) for box in boxes]))

    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, width] unit vectors, kept on disk for later runs."""
        return cached_vectors((self._source.identity(), list(texts)), lambda: self._embed(texts))

    @torch.no_grad()
    def _embed(self, texts: Sequence[str]) -> Tensor:
        model = self._source.model().text_model.to(self._device, fast_dtype(self._device))
        tokenizer = self._source.part("PreTrainedTokenizerFast")
        ids = tokenizer(
            [f"a photo of a {text}." for text in texts],
            padding="max_length", truncation=True, max_length=_TEXT_PIECES, return_tensors="pt",
        ).input_ids  # fmt: skip
        parts = [model(input_ids=part.to(self._device)).pooler_output for part in ids.split(32)]
        return F.normalize(torch.cat(parts).float(), dim=1).cpu()

    @cached_property
    def _tower(self) -> Any:
        dtype = fast_dtype(self._device)

        def build() -> Traceable:
            example = (torch.zeros(3, _SIDE, _SIDE),)
            return Traceable(_CropTower(self._source.model(), dtype), {"forward": example})

        return traced(build, "transformers", (self._source.identity(), dtype), self._device)[0]


class CloseupHead(nn.Module):
    """What a close-up says of names and attributes, and how far that is trusted."""

    names: Tensor
    attributes: Tensor
    mean: Tensor

    def __init__(self, names: int, attributes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("names", torch.zeros(names, width))  # centred text embeddings
        self.register_buffer("attributes", torch.zeros(attributes, width))
        self.register_buffer("mean", torch.zeros(width))
        # For names and for attributes: of the first look, and of the close-up.
        self.trust = nn.Parameter(torch.tensor([[1.0, 0.2], [1.0, 0.5]]))

    def forward(self, closeups: Tensor, names: Tensor, attributes: Tensor) -> tuple[Tensor, Tensor]:
        """[boxes, labels] logits, from the first look's log-chances or evidence."""
        centred = 100 * (closeups - self.mean)
        return (
            self.trust[0, 0] * names + self.trust[0, 1] * centred @ self.names.T,
            self.trust[1, 0] * attributes + self.trust[1, 1] * centred @ self.attributes.T,
        )
