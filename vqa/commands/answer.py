"""vqa-answer"""

from __future__ import annotations

import json
import logging
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reasoning.errors import InputError, ModelError
from reasoning.outputs import check_output
from vqa.commands.common import Parser, is_graph_file, load_pipeline, positive, run_command
from vqa.text.words import question_words

if TYPE_CHECKING:
    from vqa.pipeline import Source

log = logging.getLogger(__name__)
UNSURE = 0.25  # below this confidence even the plain output says so
_MOST_DRAWN = 36


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="vqa-answer", description="Answer questions about a photo, and show why.")
    parser.add_argument(
        "image", type=Path, help="a photo, a folder of photos, or a graph file (.json or .h5)"
    )
    parser.add_argument("questions", nargs="+", metavar="question", help="each one in quotes")
    parser.add_argument("--image-id", metavar="ID", help="which graph of a file that holds several")
    parser.add_argument("--explain", action="store_true", help="add the confidence and the walk")
    parser.add_argument(
        "--debate", action="store_true", help="add what speaks for a yes/no question, and against"
    )
    parser.add_argument("--draw", type=Path, metavar="OUT.png", help="draw the walks on the photo")
    parser.add_argument(
        "--top-k", type=positive, default=1, metavar="K", help="give the K best answers"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document, with boxes")
    parser.add_model()
    return run_command(parser, _answer, argv)


def _answer(args: Namespace) -> int:
    for question in args.questions:
        question_words(question)
    if len(args.questions) > 1 and all(map(_is_bare_word, args.questions[:2])):
        raise InputError(f'put each question in quotes: "{" ".join(args.questions)}"')
    images, is_many = _images(args.image, args.image_id)
    if args.draw:
        _check_drawing(args, is_many)
    results, failed = [], False
    for result in _results(args, images, is_many):
        failed |= "error" in result
        if args.json or args.draw:
            results.append(result)
        if not args.json and "error" not in result:
            _print(result, args, is_many)
    if args.json:
        print(json.dumps(results, indent=2))
    if args.draw:
        _draw(next(iter(images))[1], results, args.draw)
    return int(failed)


def _is_bare_word(argument: str) -> bool:
    return len(argument.split()) == 1 and not argument.endswith("?")


def _images(path: Path, image_id: str | None) -> tuple[Iterable[tuple[str, Source]], bool]:
    """Everything to ask about, by id, and whether that is a collection.

    A single bad file is refused before any model loads.
    """
    if is_graph_file(path):
        return _graphs(path, image_id)
    from scene_graph.folders import find_photos
    from scene_graph.photo import load_photo

    if image_id is not None:
        raise InputError("--image-id picks from a graph file; name a photo by its path")
    if not path.is_dir():
        return [(str(path), load_photo(path))], False
    if not (photos := find_photos(path)):
        raise InputError(f"{path}: no photos in this folder")
    return [(str(photo), photo) for photo in photos], True


def _graphs(path: Path, image_id: str | None) -> tuple[Iterable[tuple[str, Source]], bool]:
    from scene_graph.store import is_store, stream_sources

    graphs = stream_sources(path, None if image_id is None else {image_id})
    first = list(islice(graphs, 2 if image_id is None else 1))
    if not first:
        raise InputError(f"{path}: no graph" + (f" for image {image_id!r}" if image_id else "s"))
    if is_store(path) and image_id is None:
        return chain(first, graphs), True
    if len(first) > 1:
        raise InputError(f"{path} holds several graphs; choose one, as in --image-id {first[0][0]}")
    return first, False


def _results(
    args: Namespace, images: Iterable[tuple[str, Source]], is_many: bool
) -> Iterator[dict[str, Any]]:
    pipeline = load_pipeline(args)
    for image_id, image in images:
        try:
            answers = pipeline(image, args.questions, args.top_k, debate=args.debate)
        except InputError as error:
            if not is_many or isinstance(error, ModelError):
                raise
            log.error("%s", error)
            yield {"image": image_id, "error": str(error)}
            continue
        for question, ranked in zip(args.questions, answers, strict=True):
            yield {"image": image_id, "question": question, **ranked[0], "answers": ranked}


def _print(result: dict[str, Any], args: Namespace, is_many: bool) -> None:
    lead = f"{result['image']}\t" if is_many else ""
    if is_many and len(args.questions) > 1:
        lead += f"{' '.join(result['question'].split())}\t"
    answers = result["answers"]
    if args.explain:
        lines = [f"{a['answer']} ({a['score']:.2f}): {a['walk']}{_all(a)}" for a in answers]
    elif args.top_k > 1:
        lines = [", ".join(f"{a['answer']} ({a['score']:.2f})" for a in answers)]
    else:
        lines = [result["answer"]]
    for rank, line in enumerate(lines):
        print(f"{lead}{'  ' * (rank > 0)}{line}", flush=True)
    for side, case in (result.get("debate") or {}).items():
        print(f"{lead}  {side}: {case['text']}", flush=True)
    if args.debate and not result["debate"]:
        log.warning("%r is not debated, since its answer is not yes or no", result["question"])
    if result["score"] < UNSURE and not args.explain and args.top_k == 1:
        log.warning("%s%r is a guess (confidence %.2f)", lead, result["answer"], result["score"])


def _all(answer: dict[str, Any]) -> str:
    """Where several things answer, each with its box."""
    things = [
        f"{m['answer']} {[round(side) for side in m['box'] or ()]}" for m in answer["matches"]
    ]
    return f"; all: {', '.join(things)}" if len(things) > 1 else ""


def _check_drawing(args: Namespace, is_many: bool) -> None:
    from scene_graph.drawing import DRAWING, DRAWING_FORMATS

    if is_many or len(args.questions) > _MOST_DRAWN:
        raise InputError(f"--draw takes one photo or graph, and up to {_MOST_DRAWN} questions")
    if args.draw.suffix.lower() not in DRAWING_FORMATS:
        raise InputError(f"{args.draw}: a drawing's name ends in {', '.join(DRAWING_FORMATS)}")
    check_output(args.draw, DRAWING, [args.image])


def _draw(image: Source, results: list[Any], path: Path) -> None:
    from scene_graph.drawing import save_drawing, tile
    from vqa.picture import draw_answer

    sheet = tile([draw_answer(image, result["question"], result) for result in results])
    save_drawing(sheet, path)


if __name__ == "__main__":
    raise SystemExit(main())
