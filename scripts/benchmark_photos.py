"""Accuracy and speed from pixels, side by side with BLIP-VQA in one run."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median

from measuring import measure

SAMPLE = 20  # photos, for the times of single questions
ONE_SHOTS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--photos", type=int, help="use only the first so many")
    args = parser.parse_args()

    # First, while this process is small: a child's peak memory starts at its parent's.
    asked = min(args.images.glob("*.*")), "What is on the table?"
    programs = ("-m", "vqa.commands.answer"), (Path(__file__).with_name("blip.py"),)
    shots = [[measure(*program, *asked) for _ in range(1 + ONE_SHOTS)][1:] for program in programs]
    print(f"{'':28}{'ours':>9}{'BLIP':>9}{'ratio':>8}")
    for column, title in enumerate(("one shot, s", "its peak memory, GB")):
        _row(title, *(median(shot[column] for shot in runs) for runs in shots))
    _compare(args)


def _compare(args: argparse.Namespace) -> None:
    from blip import Blip

    from scene_graph.folders import photos_by_id
    from vqa import Pipeline
    from vqa.data.questions import read_questions
    from vqa.evaluation.predict import predict

    files, by_photo = photos_by_id(args.images), defaultdict(list)
    for question in read_questions(args.questions):
        by_photo[files[question.image_id]].append(question)
    work = list(by_photo.items())[: args.photos]
    pipeline, blip = Pipeline.from_pretrained(device="cpu"), Blip()

    singles = [(photo, [q.text for q in questions]) for photo, questions in work[: SAMPLE + 1]]
    times = [
        _single_times(ask, singles) for ask in (pipeline, lambda photo, text: blip(photo, [text]))
    ]
    for column, title in enumerate(("a new photo, s", "a further question, s")):
        _row(title, *(pair[column] for pair in times))

    pipeline = Pipeline.from_pretrained(device="cpu")  # which remembers no photo or word
    truths = [question.answer for _, questions in work for question in questions]
    streams = (
        (prediction.text for prediction in predict(pipeline, work)),
        (a for photo, questions in work for a in blip(photo, [q.text for q in questions])),
    )
    seconds, accuracies = [], []
    for answers in streams:
        start = time.perf_counter()
        accuracies.append(fmean(a == truth for a, truth in zip(answers, truths, strict=True)))
        seconds.append((time.perf_counter() - start) / len(truths))
    _row("in a batch, s a question", *seconds)
    print(f"{f'accuracy on {len(truths)}':28}{accuracies[0]:9.1%}{accuracies[1]:9.1%}")


def _single_times(
    ask: Callable[[Path, str], object], photos: Sequence[tuple[Path, list[str]]]
) -> tuple[float, float]:
    """Median seconds for a photo's first question and for its next few. One photo warms up."""
    times: list[list[float]] = []
    for photo, questions in photos:
        times.append([])
        for question in questions[:4]:
            start = time.perf_counter()
            ask(photo, question)
            times[-1].append(time.perf_counter() - start)
    return median(row[0] for row in times[1:]), median(t for row in times[1:] for t in row[1:])


def _row(title: str, ours: float, theirs: float) -> None:
    print(f"{title:28}{ours:9.4f}{theirs:9.4f}{theirs / ours:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
