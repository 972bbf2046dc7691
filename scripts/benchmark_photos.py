"""Speed from pixels, beside BLIP-VQA in one run. Each system has a process of its own."""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median

from measuring import measure

SAMPLE = 20  # photos, for the times of single questions
ONE_SHOTS = 3
SHELL = {
    "blip": (Path(__file__).with_name("blip.py"),),
    "default": ("-m", "vqa.commands.answer"),
    "fast": ("-m", "vqa.commands.answer", "--fast"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument(
        "--photos", type=int, help="use only the first so many; over 52, or some are remembered"
    )
    parser.add_argument("--only", choices=SHELL, help="time one system in this process, as JSON")
    args = parser.parse_args()
    if args.only:
        return print(json.dumps(_in_process(args)))
    asked, columns = (min(args.images.glob("*.*")), "What is on the table?"), []
    for system, program in SHELL.items():
        shots = [measure(*program, *asked) for _ in range(1 + ONE_SHOTS)][1:]
        own = subprocess.check_output([sys.executable, *sys.argv, "--only", system])
        columns.append({"from the shell, s": median(s.seconds for s in shots), **json.loads(own)})
    print(f"{'':28}", *(f"{system:>8}{'':8}" for system in SHELL))
    for title, blips in columns[0].items():
        print(f"{title:28}", *(f"{c[title]:8.3f} {blips / c[title]:5.1f}x " for c in columns))


def _in_process(args: argparse.Namespace) -> dict[str, float]:
    import resource

    from reasoning.heap import keep_freed_memory
    from scene_graph.folders import photos_by_id
    from vqa.data.questions import read_questions

    keep_freed_memory()  # as the commands do; it serves BLIP too
    files, by_photo = photos_by_id(args.images), defaultdict(list)
    for question in read_questions(args.questions):
        by_photo[files[question.image_id]].append(question)
    work = list(by_photo.items())[: args.photos]
    ask, answer_all = _blip() if args.only == "blip" else _ours(args.only == "fast")
    ask(min(args.images.glob("*.*")), "What is this?")  # which loads the models
    truths, start = [q.answer for _, questions in work for q in questions], time.perf_counter()
    accuracy = fmean(a == truth for a, truth in zip(answer_all(work), truths, strict=True))
    batch = (time.perf_counter() - start) / len(truths)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    first, further = _single_times(ask, [(p, [q.text for q in qs]) for p, qs in work[:SAMPLE]])
    return {
        "a new photo, s": first,
        "a further question, s": further,
        "in a batch, s a question": batch,
        "the batch's peak memory, GB": peak,
        "the batch's accuracy": accuracy,
    }


def _blip() -> tuple[Callable, Callable]:
    from blip import Blip

    blip = Blip()
    return (
        lambda photo, text: blip(photo, [text]),
        lambda work: (a for photo, asked in work for a in blip(photo, [q.text for q in asked])),
    )


def _ours(fast: bool) -> tuple[Callable, Callable]:
    from vqa import Pipeline
    from vqa.evaluation.predict import predict

    pipeline = Pipeline.from_pretrained(device="cpu", fast=fast)
    return pipeline, lambda work: (prediction.text for prediction in predict(pipeline, work))


def _single_times(
    ask: Callable[[Path, str], object], photos: Sequence[tuple[Path, list[str]]]
) -> tuple[float, float]:
    """Median seconds for a photo's first question and for its next few."""
    times: list[list[float]] = []
    for photo, questions in photos:
        times.append([])
        for question in questions[:4]:
            start = time.perf_counter()
            ask(photo, question)
            times[-1].append(time.perf_counter() - start)
    return median(row[0] for row in times), median(t for row in times for t in row[1:])


if __name__ == "__main__":
    main()
