"""BLIP-VQA: every answer that is at all likely, for many questions about a photo at once."""

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer, decoders
from torch import Tensor

from reasoning.devices import fast_dtype
from reasoning.tracing import Traceable, as_traced, traced
from scene_graph.opinion import FIRST_TOKENS, Opinion, make_opinion
from scene_graph.perception.blip_network import BlipNetwork
from scene_graph.perception.pixels import square_pixels
from scene_graph.photo import read_photo
from scene_graph.pretrained import Pretrained

_QUESTIONS_AT_ONCE = 48  # attention between their tokens grows with the square
_LONGEST_QUESTION, _LONGEST_ANSWER = 96, 10  # tokens
_BRANCHES, _WORTH_FINISHING = 4, 0.04  # at each token; the likeliest answer is always finished
# Rows are padded to multiples of these, since oneDNN compiles and keeps a kernel for each size.
_TOKEN_STEP, _PREFIX_STEP = 16, 8
_REMEMBERED_PHOTOS = 16  # at 2 MB each


class _Layout(NamedTuple):
    side: int
    start: int  # token ids
    end: int


class _Prefix(NamedTuple):
    """An answer so far."""

    question: int
    ids: list[int]
    chance: float
    history: list[int]  # the places of its earlier tokens among all that were decoded
    is_greedy: bool


class Blip:
    """It is loaded when it is first asked."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._source, self._device = Pretrained("BlipForQuestionAnswering", name, "--vlm"), device
        self._patches = lru_cache(_REMEMBERED_PHOTOS)(self._encode_photo)
        self._keys = lru_cache(1)(lambda jpeg: self._loaded[0].project_photo(self._patches(jpeg)))

    @torch.no_grad()
    def ask(self, jpeg: bytes, questions: Sequence[str]) -> list[Opinion]:
        opinions: list[Opinion] = []
        with as_traced():
            for start in range(0, len(questions), _QUESTIONS_AT_ONCE):
                opinions += self._ask(jpeg, questions[start : start + _QUESTIONS_AT_ONCE])
        return opinions

    def _encode_photo(self, jpeg: bytes) -> Tensor:
        network, _, layout = self._loaded
        pixels = square_pixels(read_photo(jpeg).image, layout.side)
        return network.encode_photo(pixels.to(self._device))

    def _ask(self, jpeg: bytes, questions: Sequence[str]) -> list[Opinion]:
        network, tokenizer, _ = self._loaded
        rows = [tokenizer.encode(question).ids for question in questions]
        tokens = [
            (id_, place, row) for row, ids in enumerate(rows) for place, id_ in enumerate(ids)
        ]
        step = _TOKEN_STEP * (1 + len(tokens) // (8 * _TOKEN_STEP))
        tokens += [(0, 0, -1)] * (-len(tokens) % step)
        ids, places, owners = torch.tensor(tokens, device=self._device).T
        asked = network.encode_questions(ids, places, owners[:, None] == owners, self._keys(jpeg))
        answers, firsts = self._search(asked, owners, len(questions))
        chances, first_ids = (part.tolist() for part in firsts.topk(FIRST_TOKENS))
        return [
            make_opinion(
                [
                    (_spelled(tokenizer.decode(a.ids)), a.chance)
                    for a in answers
                    if a.question == row
                ],
                [
                    (tokenizer.id_to_token(i) or "", p)
                    for i, p in zip(first_ids[row], chances[row], strict=True)
                ],
            )
            for row in range(len(questions))
        ]

    def _search(self, asked: Tensor, owners: Tensor, count: int) -> tuple[list[_Prefix], Tensor]:
        """The finished answers, and [questions, vocabulary] chances of the first token."""
        network, _, layout = self._loaded
        prefixes = [_Prefix(row, [layout.start], 1.0, [], True) for row in range(count)]
        past, finished, steps = asked[:, :, :, :0], [], list[Tensor]()
        while prefixes:
            rows = prefixes + prefixes[-1:] * (-len(prefixes) % _PREFIX_STEP)
            first, ids = past.shape[3], owners.new_tensor([p.ids[-1] for p in rows])
            histories = [[*p.history, place] for place, p in enumerate(rows, first)]
            mask = owners.new_zeros(len(ids), first + len(ids), dtype=torch.bool)
            mask.scatter_(1, owners.new_tensor(histories), True)
            is_own = owners.new_tensor([p.question for p in rows])[:, None] == owners
            places = torch.full_like(ids, len(steps))
            chances, past = network.decode(ids, places, past, mask, asked, is_own)
            steps.append(chances := chances[: len(prefixes)])
            best = (part.tolist() for part in chances.topk(_BRANCHES))
            longer = [
                _Prefix(p.question, [*p.ids, id_], p.chance * chance, history, p.is_greedy > rank)
                for p, history, *options in zip(prefixes, histories, *best, strict=False)
                for rank, (chance, id_) in enumerate(zip(*options, strict=True))
                if p.is_greedy > rank or p.chance * chance >= _WORTH_FINISHING
            ]
            is_last = len(steps) == _LONGEST_ANSWER
            finished += [
                p._replace(ids=p.ids[1:]) for p in longer if is_last or p.ids[-1] == layout.end
            ]
            prefixes = [p for p in longer if not is_last and p.ids[-1] != layout.end]
        return finished, steps[0]

    @cached_property
    def _loaded(self) -> tuple[Any, Tokenizer, _Layout]:
        dtype = fast_dtype(self._device)

        def build() -> Traceable:
            model = self._source.model(dtype)
            text, side = model.config.text_config, model.config.vision_config.image_size
            network = BlipNetwork(model, dtype).eval()
            ids, mask = torch.ones(3, dtype=torch.long), torch.ones(3, 3, dtype=torch.bool)
            patches = torch.zeros(3, model.config.vision_config.hidden_size)
            keys = network.project_photo(patches)
            examples: dict = {
                "encode_photo": (torch.zeros(3, side, side),),
                "project_photo": (patches,),
                "encode_questions": (ids, ids, mask, keys),
                "decode": (ids, ids, keys, mask.repeat(1, 2), keys, mask),
            }
            layout = side, text.bos_token_id, text.sep_token_id
            return Traceable(network, examples, json.dumps([self._source.tokenizer(), layout]))

        key = self._source.identity(), dtype
        network, note = traced(build, "transformers", key, self._device, BlipNetwork, square_pixels)
        described, layout = json.loads(note)
        tokenizer = Tokenizer.from_str(described)
        tokenizer.enable_truncation(_LONGEST_QUESTION)
        tokenizer.decoder = decoders.WordPiece()
        return network, tokenizer, _Layout(*layout)


def _spelled(text: str) -> str:
    """Word pieces leave spaces around marks, as in "t - shirt" and "10 : 30"."""
    for mark in "-:'/":
        text = text.replace(f" {mark} ", mark)
    return text
