"""Filling an answer sheet: resumably, and in shards under `torchrun`."""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from reasoning import team
from scene_graph.store import stream_sources
from vqa.evaluation.journal import Journal
from vqa.evaluation.predict import Work, predict, shuffled
from vqa.evaluation.sheet import AnswerSheet, Prediction
from vqa.pipeline import Pipeline, Source

log = logging.getLogger(__name__)
_SAVED_TOGETHER, _SENT_TOGETHER = 256, 20_000


def answer_all(
    sheet: AnswerSheet,
    pipeline: Pipeline,
    images: Path | dict[str, Path],  # a graph file, or photos by id
    journal: Journal | None = None,
    shuffle: bool = False,
) -> None:
    """Each process answers for its share of the images. The leader's sheet ends up with all."""
    if journal:
        sheet.add(journal.saved())
    if done := sheet.count():
        log.info("going on after %d answers", done)
    image_ids = sheet.bank.image_ids()
    asked_of = shuffled(image_ids) if shuffle else dict(zip(image_ids, image_ids, strict=True))
    unmet = {key: asked_of[key] for key in image_ids[team.rank() :: team.size()]}

    def work() -> Work:
        sources: Iterable[tuple[str, Source]]
        sources = stream_sources(images, unmet) if isinstance(images, Path) else images.items()
        for image_id, source in sources:
            if image_id in unmet:
                yield source, sheet.pending(unmet.pop(image_id))

    total, hidden = (len(sheet.bank) - done) // team.size(), None if team.is_leader() else True
    predictions = tqdm(predict(pipeline, work()), "answering", total, disable=hidden)
    for chunk in _chunks(predictions, _SAVED_TOGETHER):
        sheet.add(chunk)
        if journal:
            journal.save(chunk)
    missing = [image_id for part in team.exchange(list(unmet)) for image_id in part]
    if missing and team.is_leader():
        log.warning(
            "no photo or graph for %d images, such as %s", len(missing), ", ".join(missing[:5])
        )
    _send_to_leader(sheet)


def _send_to_leader(sheet: AnswerSheet) -> None:
    chunks = _chunks(() if team.is_leader() else sheet.predictions(), _SENT_TOGETHER)
    while any(received := team.exchange(next(chunks, []))):
        if team.is_leader():
            sheet.add(prediction for chunk in received for prediction in chunk)


def _chunks(predictions: Iterable[Prediction], size: int) -> Iterator[list[Prediction]]:
    stream = iter(predictions)
    while chunk := list(islice(stream, size)):
        yield chunk
