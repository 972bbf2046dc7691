"""BLIP-VQA's layers, run so that nothing is computed twice.

The library projects the photo into keys and values again for every question, and pads questions to
one length. Here the photo is projected once, and all questions' tokens lie end to end in one
sequence, kept apart by masks. Keys and values are [layers, 2, heads, tokens, head width], and a
mask is [tokens, tokens attended to], True where allowed.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.precision import cast_linear_layers
from scene_graph.perception.pixels import clip_normalised


class BlipNetwork(nn.Module):
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.vision, self.encoder = model.vision_model, model.text_encoder
        self.decoder, self.head = model.text_decoder.bert, model.text_decoder.cls
        self.vision_heads = model.config.vision_config.num_attention_heads
        self.text_heads = model.config.text_config.num_attention_heads
        cast_linear_layers(self, dtype)
        # The sum that runs through the layers stays in float32.
        for module in self.modules():
            if isinstance(module, nn.LayerNorm | nn.Conv2d):
                module.float()
        for text in (self.encoder, self.decoder):
            text.embeddings.position_embeddings.float()

    def encode_photo(self, pixels: Tensor) -> Tensor:
        """[patches, width] from [3, side, side] pixels."""
        embeddings = self.vision.embeddings
        patches = embeddings.patch_embedding(clip_normalised(pixels)[None])[0].flatten(1).T
        states = torch.cat([embeddings.class_embedding[0].float(), patches])
        states = states + embeddings.position_embedding[0]
        for layer in self.vision.encoder.layers:
            mixed = layer.self_attn.qkv(layer.layer_norm1(states)).chunk(3, dim=1)
            queries, keys, values = (_by_head(part, self.vision_heads) for part in mixed)
            states = states + layer.self_attn.projection(_attend(queries, keys, values))
            states = states + layer.mlp(layer.layer_norm2(states))
        return self.vision.post_layernorm(states)

    def project_photo(self, patches: Tensor) -> Tensor:
        return self._cross_keys(self.encoder, patches)

    def encode_questions(self, ids: Tensor, places: Tensor, mask: Tensor, photo: Tensor) -> Tensor:
        """The keys and values that the decoder attends to."""
        states = _embed(self.encoder, ids, places)
        for layer, seen in zip(self.encoder.encoder.layer, photo.unbind(), strict=True):
            states = self._read(layer.attention, states, self._keys(layer.attention, states), mask)
            states = self._read(layer.crossattention, states, seen, None)
            states = layer.feed_forward_chunk(states)
        return self._cross_keys(self.decoder, states)

    def decode(
        self, ids: Tensor, places: Tensor, past: Tensor, mask: Tensor, questions: Tensor,
        question_mask: Tensor,
    ) -> tuple[Tensor, Tensor]:  # fmt: skip
        """[tokens, vocabulary] chances of the next token, and `past` with these tokens added."""
        states, present = _embed(self.decoder, ids, places), []
        layers = zip(self.decoder.encoder.layer, past.unbind(), questions.unbind(), strict=True)
        for layer, earlier, asked in layers:
            present.append(torch.cat([earlier, self._keys(layer.attention, states)], dim=2))
            states = self._read(layer.attention, states, present[-1], mask)
            states = self._read(layer.crossattention, states, asked, question_mask)
            states = layer.feed_forward_chunk(states)
        head = self.head.predictions
        hidden = head.transform.transform_act_fn(head.transform.dense(states)).float()
        logits = head.decoder(head.transform.LayerNorm(hidden))
        return logits.float().softmax(dim=1), torch.stack(present)

    def _cross_keys(self, text: Any, states: Tensor) -> Tensor:
        layers = text.encoder.layer
        return torch.stack([self._keys(layer.crossattention, states) for layer in layers])

    def _keys(self, block: Any, states: Tensor) -> Tensor:
        parts = block.self.key(states), block.self.value(states)
        return torch.stack([_by_head(part, self.text_heads) for part in parts])

    def _read(self, block: Any, states: Tensor, keys: Tensor, mask: Tensor | None) -> Tensor:
        queries = _by_head(block.self.query(states), self.text_heads)
        return block.output(_attend(queries, keys[0], keys[1], mask), states)


def _embed(text: Any, ids: Tensor, places: Tensor) -> Tensor:
    tables = text.embeddings
    return tables.LayerNorm(tables.word_embeddings(ids) + tables.position_embeddings(places))


def _by_head(states: Tensor, heads: int) -> Tensor:
    return states.unflatten(1, (heads, -1)).transpose(0, 1)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
    mixed = F.scaled_dot_product_attention(queries[None], keys[None], values[None], mask)
    return mixed[0].transpose(0, 1).flatten(1)
