"""BLIP-VQA at its best on a CPU: bfloat16 where native, a photo encoded once, questions batched."""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from transformers import BlipForQuestionAnswering, BlipProcessor

from reasoning.devices import fast_dtype

NAME = "Salesforce/blip-vqa-base"
_BATCH = 16


class Blip:
    def __init__(self) -> None:
        self._processor = BlipProcessor.from_pretrained(NAME)
        self._model = BlipForQuestionAnswering.from_pretrained(
            NAME, dtype=fast_dtype(torch.device("cpu"))
        )
        self._last: tuple[Path, torch.Tensor] | None = None

    @torch.inference_mode()
    def __call__(self, photo: Path, questions: Sequence[str]) -> list[str]:
        if self._last is None or self._last[0] != photo:
            pixels = self._processor(images=Image.open(photo).convert("RGB"), return_tensors="pt")
            self._last = (
                photo,
                self._model.vision_model(pixels.pixel_values.to(self._model.dtype))[0],
            )
        order = sorted(set(questions), key=len)
        batches = (order[start : start + _BATCH] for start in range(0, len(order), _BATCH))
        answers = dict(
            zip(order, (a for b in batches for a in self._answer(self._last[1], b)), strict=True)
        )
        return [answers[question] for question in questions]

    def _answer(self, patches: torch.Tensor, questions: list[str]) -> list[str]:
        text, config = (
            self._processor(text=questions, padding=True, return_tensors="pt"),
            self._model.config.text_config,
        )
        read = self._model.text_encoder(
            text.input_ids,
            text.attention_mask,
            encoder_hidden_states=patches.expand(len(questions), -1, -1),
        )[0]
        words = self._model.text_decoder.generate(
            torch.full((len(questions), 1), config.bos_token_id),
            encoder_hidden_states=read, encoder_attention_mask=text.attention_mask,
            eos_token_id=config.sep_token_id, pad_token_id=config.pad_token_id, max_new_tokens=8,
        )  # fmt: skip
        return self._processor.batch_decode(words, skip_special_tokens=True)


if __name__ == "__main__":
    print(*Blip()(Path(sys.argv[1]), sys.argv[2:]), sep="\n")
