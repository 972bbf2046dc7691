"""The frozen, pretrained transformer under the question encoder; it embeds the labels too."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.precision import cast_linear_layers
from reasoning.tracing import Traceable, as_traced, traced
from scene_graph.pretrained import Pretrained, cached_vectors
from vqa.text.words import Words

_MAX_CACHED_TEXTS = 50_000
_MAX_LABEL_PIECES = 32


@dataclass(frozen=True)
class EncoderConfig:
    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    question_layers: int = 2  # early layers keep each word's identity, and cost a third


class _Transformers(nn.Module):
    """The whole model, and its first layers in float32 and in bfloat16."""

    def __init__(self, source: Pretrained, layers: int) -> None:
        super().__init__()
        self.whole_model = source.model(attn_implementation="eager")
        self.early_model, self.fast_model = (
            source.model(attn_implementation="eager", num_hidden_layers=layers) for _ in range(2)
        )
        shared = dict(self.whole_model.named_parameters())
        for model in (self.early_model, self.fast_model):
            for name, parameter in model.named_parameters():
                parameter.data = shared[name].data
        cast_linear_layers(self.whole_model, torch.float32)
        cast_linear_layers(self.early_model, torch.float32)
        cast_linear_layers(self.fast_model, torch.bfloat16)

    def whole(self, ids: Tensor, mask: Tensor) -> Tensor:
        return _states(self.whole_model, ids, mask, torch.float32)

    def early(self, ids: Tensor, mask: Tensor) -> Tensor:
        return _states(self.early_model, ids, mask, torch.float32)

    def fast(self, ids: Tensor, mask: Tensor) -> Tensor:
        return _states(self.fast_model, ids, mask, torch.bfloat16)


def _states(model: nn.Module, ids: Tensor, mask: Tensor, dtype: torch.dtype) -> Tensor:
    hidden = (1 - mask[:, None, None].to(dtype)) * -1e9  # a finished mask keeps the trace general
    return model(input_ids=ids, attention_mask=hidden).last_hidden_state.float()


class TextEncoder:
    def __init__(self, config: EncoderConfig, device: torch.device) -> None:
        source = Pretrained("AutoModel", config.name, "--encoder")

        def build() -> Traceable:
            example = torch.ones(2, 5, dtype=torch.long), torch.ones(2, 5)
            examples: dict = dict.fromkeys(("whole", "early", "fast"), example)
            return Traceable(
                _Transformers(source, config.question_layers), examples, source.tokenizer()
            )

        self._identity = source.identity()
        key = self._identity, config.question_layers
        self._models, tokenizer = traced(build, "transformers", key, device)
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._vectors: dict[str, Tensor] = {}
        self.device = device
        self.width = self.embed([""]).shape[1]

    @torch.no_grad()
    def encode(self, questions: Sequence[Words], dtype: torch.dtype = torch.float32) -> Tensor:
        """[questions, words, width] each word in context: its first piece's state."""
        self._tokenizer.no_truncation()
        pieces = [self._tokenizer.encode(words, is_pretokenized=True) for words in questions]
        first_piece = [[0] * max(map(len, questions)) for _ in questions]
        for firsts, question in zip(first_piece, pieces, strict=True):
            for piece, word in reversed(list(enumerate(question.word_ids))):
                if word is not None:
                    firsts[word] = piece
        model = self._models.early if dtype == torch.float32 else self._models.fast
        with as_traced():
            states = model(*self._padded(pieces))
        rows = torch.arange(len(states), device=self.device)[:, None]
        return states[rows, torch.tensor(first_piece, device=self.device)]

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, width] unit vectors of short texts on their own."""
        if len(self._vectors) > _MAX_CACHED_TEXTS:
            self._vectors = {}
        vectors = self._vectors
        new = sorted({text for text in texts if text not in vectors}, key=lambda t: (len(t), t))
        self._tokenizer.enable_truncation(_MAX_LABEL_PIECES)
        for start in range(0, len(new), 256):
            chunk = new[start : start + 256]
            ids, mask = self._padded([self._tokenizer.encode(text) for text in chunk])
            with as_traced():
                states = self._models.whole(ids, mask) * mask[..., None]
            vectors.update(zip(chunk, F.normalize(states.sum(dim=1), dim=-1), strict=True))
        return torch.stack([vectors[text] for text in texts])

    def probe(self) -> Tensor:
        """A unit vector that tells this model from others."""
        return self.embed(["a red ball under the table"])[0].cpu()

    def preload(self, texts: Sequence[str]) -> None:
        """Embed many texts once for all runs."""
        table = cached_vectors((self._identity, texts), lambda: self.embed(texts))
        self._vectors.update(zip(texts, table.to(self.device), strict=True))

    def _padded(self, texts: Sequence[Encoding]) -> tuple[Tensor, Tensor]:
        longest = max(map(len, texts))
        ids = torch.tensor([t.ids + [-1] * (longest - len(t)) for t in texts], device=self.device)
        return ids.clamp(min=0), (ids >= 0).float()
