"""The frozen, pretrained transformer under the question encoder; it embeds the labels too."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.devices import mixed_precision
from scene_graph.pretrained import load_pretrained, load_tokenizer
from vqa.words import Words

_MAX_CACHED_TEXTS = 50_000
_MAX_LABEL_PIECES = 32


@dataclass(frozen=True)
class EncoderConfig:
    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    question_layers: int = 2  # early layers keep each word's identity, and cost a third


class TextEncoder:
    def __init__(self, config: EncoderConfig, device: torch.device) -> None:
        from transformers import AutoModel

        self._whole = load_pretrained(AutoModel, config.name, "--encoder").to(device)
        early = {"num_hidden_layers": config.question_layers, "attn_implementation": "eager"}
        self._early = load_pretrained(AutoModel, config.name, "--encoder", **early).to(device)
        self._tokenizer = load_tokenizer(config.name, "--encoder")
        self._vectors: dict[str, Tensor] = {}
        self.device = device
        self.width = int(self._whole.get_input_embeddings().embedding_dim)

    @torch.no_grad()
    def encode(self, questions: Sequence[Words], dtype: torch.dtype = torch.float32) -> Tensor:
        """[questions, words, width] each word in context: its first piece's state."""
        pieces = self._tokenizer(
            [list(words) for words in questions], is_split_into_words=True, padding=True
        )
        first_piece = [[0] * max(map(len, questions)) for _ in questions]
        for row, firsts in enumerate(first_piece):
            for piece, word in reversed(list(enumerate(pieces.word_ids(row)))):
                if word is not None:
                    firsts[word] = piece
        ids, mask, index = (
            torch.tensor(rows, device=self.device)
            for rows in (pieces["input_ids"], pieces["attention_mask"], first_piece)
        )
        with mixed_precision(self.device, dtype):
            states = self._early(input_ids=ids, attention_mask=mask).last_hidden_state
        return states.float().take_along_dim(index[..., None], dim=1)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, width] unit vectors of short texts on their own."""
        if len(self._vectors) > _MAX_CACHED_TEXTS:
            self._vectors = {}
        vectors = self._vectors
        new = sorted({text for text in texts if text not in vectors}, key=lambda t: (len(t), t))
        for start in range(0, len(new), 256):
            chunk = new[start : start + 256]
            pieces = self._tokenizer(
                chunk,
                padding=True,
                truncation=True,
                max_length=_MAX_LABEL_PIECES,
                return_tensors="pt",
            ).to(self.device)
            states = self._whole(**pieces).last_hidden_state * pieces["attention_mask"][..., None]
            vectors.update(zip(chunk, F.normalize(states.sum(dim=1), dim=-1), strict=True))
        return torch.stack([vectors[text] for text in texts])
