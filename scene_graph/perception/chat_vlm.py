"""Any image-text-to-text model of transformers, asked for a short answer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image

from reasoning.devices import fast_dtype
from reasoning.errors import ModelError
from scene_graph.opinion import FIRST_TOKENS, Opinion, make_opinion
from scene_graph.photo import read_photo
from scene_graph.pretrained import Pretrained

_INSTRUCTION = "Answer with a single word or phrase."
_LONGEST_ANSWER = 12  # tokens


class ChatVlm:
    """It is loaded when it is first asked."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._source = Pretrained("AutoModelForImageTextToText", name, "--vlm")
        self._device = device

    def ask(self, jpeg: bytes, questions: Sequence[str]) -> list[Opinion]:
        image = read_photo(jpeg).image
        return [self._ask(image, question) for question in questions]

    @torch.no_grad()
    def _ask(self, image: Image.Image, question: str) -> Opinion:
        model, processor = self._loaded
        text = f"{question.capitalize()} {_INSTRUCTION}"
        if processor.chat_template:
            parts = [{"type": "image"}, {"type": "text", "text": text}]
            prompt = processor.apply_chat_template(
                [{"role": "user", "content": parts}], add_generation_prompt=True
            )
        else:
            prompt = f"Question: {text} Answer:"
        inputs = processor(images=[image], text=[prompt], return_tensors="pt")
        output = model.generate(
            **inputs.to(self._device, model.dtype), max_new_tokens=_LONGEST_ANSWER, num_beams=1,
            do_sample=False, output_logits=True, return_dict_in_generate=True,
        )  # fmt: skip
        chances = torch.cat(output.logits).float().softmax(dim=1)
        ids = output.sequences[0, -len(chances) :]
        # Whether it ends with a full stop says nothing of how sure it is.
        words = [
            processor.decode(id_, skip_special_tokens=True).strip(". \n") for id_ in ids[:, None]
        ]
        chance = chances.gather(1, ids[:, None])[[bool(word) for word in words]].prod()
        firsts = chances[0].topk(min(FIRST_TOKENS, chances.shape[1]))
        tokens = processor.batch_decode(firsts.indices[:, None], skip_special_tokens=True)
        return make_opinion(
            [(processor.decode(ids, skip_special_tokens=True), float(chance))],
            list(zip(tokens, firsts.values.tolist(), strict=True)),
        )

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        model = self._source.model(fast_dtype(self._device)).to(self._device).eval()
        processor = self._source.part("AutoProcessor")
        if not hasattr(processor, "image_processor"):
            raise ModelError(f"--vlm {self._source.name}: it has no processor for images")
        # A chat's turn may end on a token that the model's own settings lack.
        settings = model.generation_config
        own = np.ravel(settings.eos_token_id or []).tolist()
        settings.eos_token_id = [
            i for i in (*own, processor.tokenizer.eos_token_id) if i is not None
        ]
        if self._device.type == "cpu" and hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False  # 17 tiles take 17 times as long
        return model, processor
