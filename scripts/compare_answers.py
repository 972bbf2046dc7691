"""The graph alone, BLIP-VQA alone and both, on each file of questions."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from blip import Blip

from reasoning.heap import keep_freed_memory
from scene_graph.folders import photos_by_id
from vqa import Pipeline
from vqa.data.questions import read_questions
from vqa.data.scoring import credit
from vqa.evaluation.predict import predict
from vqa.evaluation.tallies import CalibrationError

SYSTEMS = {"fast": {"fast": True}, "default": {}, "careful": {"careful": True}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path, nargs="+", help="each beside a folder, images")
    parser.add_argument(
        "--systems", nargs="+", choices=["blip", *SYSTEMS], default=["blip", *SYSTEMS]
    )
    parser.add_argument("--model", metavar="DIR")
    args = parser.parse_args()
    keep_freed_memory()
    print("questions\tsystem\taccuracy\tcalibration error\twith a walk\tdenied")
    for path in args.questions:
        photos, by_photo = photos_by_id(path.with_name("images")), defaultdict(list)
        for question in read_questions(path):
            by_photo[photos[question.image_id]].append(question)
        for system in args.systems:
            figures = (
                _blip(by_photo)
                if system == "blip"
                else _ours(by_photo, args.model, SYSTEMS[system])
            )
            print(path, system, *(f"{figure:.3f}" for figure in figures), sep="\t", flush=True)


def _blip(by_photo: dict) -> list[float]:
    blip = Blip()
    return [
        fmean(
            credit(answer, question.answer, question.answers)
            for photo, asked in by_photo.items()
            for question, answer in zip(asked, blip(photo, [q.text for q in asked]), strict=True)
        )
    ]


def _ours(by_photo: dict, model: str | None, options: dict) -> list[float]:
    predictions = list(predict(Pipeline.from_pretrained(model, **options), by_photo.items()))
    questions, calibration, credits = (
        (q for asked in by_photo.values() for q in asked),
        CalibrationError(),
        [],
    )
    for question, prediction in zip(questions, predictions, strict=True):
        credits.append(credit(prediction.text, question.answer, question.answers))
        calibration.add(prediction.confidence or 0, credits[-1])
    shares = (fmean(p.basis == basis for p in predictions) for basis in ("walk", "absence"))
    return [fmean(credits), calibration.figure or 0, *shares]


if __name__ == "__main__":
    main()
