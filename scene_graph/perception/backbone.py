"""OWL-ViT or OWLv2: one pass over a photo gives boxes with embeddings that any text can score."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import torch
from PIL import Image, ImageOps
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.devices import fast_dtype
from reasoning.errors import ModelError
from reasoning.precision import cast_linear_layers
from reasoning.tracing import Traceable, as_traced, traced
from scene_graph.perception.pixels import clip_normalised, square_pixels, thumbnails
from scene_graph.pretrained import Pretrained, cached_vectors

MODEL_TYPES = ("owlvit", "owlv2")
_TEXT_PIECES = 16
_FEW_PATCHES = 400  # up to here, plain attention is twice as fast as the fused kernel


class Detections(NamedTuple):
    """Candidate boxes. A text's logit for a box is (cosine + shift) * scale."""

    boxes: Tensor  # [n, 4] x0 y0 x1 y1 as fractions of the photo
    embeddings: Tensor  # [n, width], unit length
    shift: Tensor  # [n, 1]
    scale: Tensor  # [n, 1]
    thumbnails: Tensor  # [n, THUMBNAIL_SIDE ** 2, 3] RGB in 0..1, for colours

    def select(self, rows: Tensor) -> Detections:
        return Detections(*(field[rows] for field in self))

    def logits(self, texts: Tensor) -> Tensor:
        """[boxes, texts]"""
        return (self.embeddings @ texts.T + self.shift) * self.scale

    @staticmethod
    def concatenate(parts: Sequence[Detections]) -> Detections:
        return Detections(*map(torch.cat, zip(*parts, strict=True)))


class _ImageTower(nn.Module):
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        owl = getattr(model, model.config.model_type)
        del owl.text_model, owl.text_projection
        # The heads stay in float32: bfloat16 would move a box by whole pixels.
        cast_linear_layers(owl.vision_model, dtype)
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        shown = clip_normalised(pixels)[None]
        grid, _ = self.model.image_embedder(shown, interpolate_pos_encoding=True)
        patches, head = grid.flatten(1, 2), self.model.class_head
        centre, size = self.model.box_predictor(patches, grid, True)[0].chunk(2, dim=1)
        return (
            torch.cat([centre - size / 2, centre + size / 2], dim=1),
            F.normalize(head.dense0(patches[0]), dim=-1),
            head.logit_shift(patches[0]),
            F.elu(head.logit_scale(patches[0])) + 1,
        )


class _TextTower(nn.Module):
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        owl = getattr(model, model.config.model_type)
        cast_linear_layers(owl.text_model, dtype)
        owl.text_model.embeddings.token_embedding.half()  # adding the positions restores float32
        self.model, self.projection = owl.text_model, owl.text_projection

    def forward(self, ids: Tensor) -> Tensor:
        # No mask is needed: attention is causal, and the padding comes last.
        return F.normalize(self.projection(self.model(input_ids=ids).pooler_output), dim=-1)


class Backbone:
    """Each tower is loaded when it is first used."""

    def __init__(
        self, name: str, input_side: int | None, device: torch.device, option: str
    ) -> None:
        """`input_side` is by default the model's own. `option` is how the user named the model."""
        self._source = Pretrained("AutoModelForZeroShotObjectDetection", name, option)
        self._input_side, self.device = input_side, device
        self._embed_one = lru_cache(maxsize=10_000)(lambda text: self.embed([text]))

    def load(self) -> None:
        self._image  # noqa: B018

    @torch.no_grad()
    def detect(self, image: Image.Image) -> Detections:
        """Candidates for one upright RGB image; the result is on the CPU."""
        tower, side, is_padded = self._image
        pixels = shown = square_pixels(image, side).to(self.device)
        stretch = pixels.new_ones(4)
        if is_padded:  # as OWLv2 was trained
            square = ImageOps.pad(image, (side, side), centering=(0, 0))
            shown = square_pixels(square, side).to(self.device)
            stretch = max(image.size) / pixels.new_tensor(image.size * 2)
        with as_traced():
            boxes, *scoring = tower(shown)
        boxes = (boxes * stretch).clamp(0, 1)
        return Detections(*(field.cpu() for field in (boxes, *scoring, thumbnails(pixels, boxes))))

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, width] unit vectors in the boxes' space, on the CPU."""
        tower, tokenizer = self._text
        rows = [tokenizer.encode(f"a photo of a {text}").ids for text in texts]
        ids = torch.tensor([row + [0] * (_TEXT_PIECES - len(row)) for row in rows])
        with as_traced():
            parts = [
                tower(part[:, : max(map(len, rows))].to(self.device)) for part in ids.split(256)
            ]
        return torch.cat(parts).cpu()

    def embed_each(self, texts: Sequence[str]) -> Tensor:
        """The same for a few texts, which are remembered. None depends on its company."""
        return torch.cat(list(map(self._embed_one, texts)))

    def embed_once(self, texts: Sequence[str]) -> Tensor:
        """The same, kept on disk for later runs."""
        return cached_vectors((self._source.identity(), list(texts)), lambda: self.embed(texts))

    @cached_property
    def _image(self) -> tuple[Any, int, bool]:
        dtype = fast_dtype(self.device)

        def build() -> Traceable:
            model = self._model()
            self._source.tokenizer()  # fetched now, since a later run may be offline
            side = self._input_side or model.config.vision_config.image_size
            patches = (side // model.config.vision_config.patch_size) ** 2
            if self.device.type == "cpu" and dtype == torch.bfloat16 and patches <= _FEW_PATCHES:
                model.set_attn_implementation("eager")
            note = json.dumps([side, model.config.model_type == "owlv2"])
            return Traceable(
                _ImageTower(model, dtype), {"forward": (torch.zeros(3, side, side),)}, note
            )

        key = self._source.identity(), self._input_side, dtype
        tower, note = traced(build, "transformers", key, self.device, clip_normalised)
        return tower, *json.loads(note)

    @cached_property
    def _text(self) -> tuple[Any, Tokenizer]:
        dtype = fast_dtype(self.device)

        def build() -> Traceable:
            example = (torch.ones(2, 7, dtype=torch.long),)
            return Traceable(
                _TextTower(self._model(), dtype), {"forward": example}, self._source.tokenizer()
            )

        tower, note = traced(build, "transformers", (self._source.identity(), dtype), self.device)
        tokenizer = Tokenizer.from_str(note)
        tokenizer.enable_truncation(_TEXT_PIECES)
        return tower, tokenizer

    def _model(self) -> Any:
        _, name, option = self._source
        if self._source.model_type() not in MODEL_TYPES:
            raise ModelError(f"{option} {name}: not an OWL-ViT or OWLv2 model")
        return self._source.model()
