"""The traced models compute what the libraries' own do, at sizes other than those traced."""

import subprocess
import sys

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, OwlViTForObjectDetection

from scene_graph.perception.backbone import Backbone
from scene_graph.perception.pixels import square_pixels
from scene_graph.photo import load_photo


def test_the_text_encoder(pipeline):
    encoder, config = pipeline.model.agent.encoder, pipeline.model.agent.config.encoder
    questions = [("who",), ("is", "the", "theremin", "to", "the", "left", "of", "it"), ("a", "b")]
    model, tokenizer = (
        AutoModel.from_pretrained(config.name),
        AutoTokenizer.from_pretrained(config.name),
    )
    for row, words in enumerate(questions):
        pieces = tokenizer(" ".join(words), return_tensors="pt")
        with torch.no_grad():
            states = model(**pieces, output_hidden_states=True).hidden_states
        first = [pieces.word_ids().index(word) for word in range(len(words))]
        for dtype, tolerance in ((torch.float32, 1e-4), (torch.bfloat16, 0.1)):
            encoded = encoder.encode(questions, dtype)[row, : len(words)]
            torch.testing.assert_close(
                encoded, states[config.question_layers][0, first], atol=tolerance, rtol=0
            )
        assert (
            torch.cosine_similarity(encoder.embed([" ".join(words)]), states[-1].mean(1)) > 0.9999
        )


def test_the_backbone(pipeline, examples):
    name, texts = pipeline.model.describer.config.detector, ["cat", "long haired tabby cat"]
    backbone, image = (
        Backbone(name, 512, torch.device("cpu"), ""),
        load_photo(examples / "cat.jpg").image,
    )
    found = backbone.detect(image)
    mean, spread = torch.tensor([[0.4815, 0.4578, 0.4082], [0.2686, 0.2613, 0.2758]])[
        ..., None, None
    ]
    prompts = AutoTokenizer.from_pretrained(name)(
        [f"a photo of a {t}" for t in texts], padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        own = OwlViTForObjectDetection.from_pretrained(name)(
            pixel_values=(square_pixels(image, 512) - mean)[None] / spread,
            interpolate_pos_encoding=True,
            **prompts,
        )
    torch.testing.assert_close(backbone.embed(texts), own.text_embeds[0], atol=3e-3, rtol=0)
    assert (found.logits(backbone.embed(texts)) - own.logits[0]).abs().mean() < 0.1
    best = own.logits[0, :, 0].argmax()
    centre, size = own.pred_boxes[0, best].chunk(2)
    corners = torch.cat([centre - size / 2, centre + size / 2]).clamp(0, 1)
    assert found.boxes[best].tolist() == pytest.approx(corners.tolist(), abs=0.01)


def test_a_later_run_builds_no_transformers_model(pipeline, examples):
    pipeline(examples / "cat.jpg", "Is there a cat?")
    program = (
        "import sys, vqa; vqa.Pipeline.from_pretrained(device='cpu')(sys.argv[1], 'Is there a cat?');"
        "print({'transformers.modeling_utils'} & sys.modules.keys())"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, examples / "cat.jpg"], text=True
    )
    assert output == "set()\n"
