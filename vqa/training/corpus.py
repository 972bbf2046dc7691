"""The graphs and real questions of a run. Both stay on disk."""

import logging
from array import array
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from reasoning import team
from reasoning.errors import InputError
from reasoning.graph import Graph
from scene_graph.gqa import read_graphs
from scene_graph.store import GraphStore, is_store, write_store
from vqa.data.bank import QuestionBank
from vqa.data.questions import Question
from vqa.text.words import question_words

log = logging.getLogger(__name__)


class Corpus:
    def __init__(
        self, graphs: Path, questions: Path | None, store: Path, photos: Container[str] = ()
    ) -> None:
        """Graphs in JSON are converted into `store`, unless that was done before."""
        if team.is_leader() and not is_store(graphs) and not store.exists():
            write_store(store, tqdm(read_graphs(graphs), graphs.name, delay=2, disable=None))
        team.wait()
        self.scenes = GraphStore(graphs if is_store(graphs) else store)
        if len(self.scenes) < 2:
            raise InputError(f"{graphs}: training needs at least two graphs")
        if self.scenes.has_photos:
            raise InputError(
                f"{graphs} holds a detector's guesses; to learn from the sure ones, convert it "
                "to .json with vqa-graph"
            )
        self._bank = QuestionBank(questions)
        if questions is not None:
            self._check_questions(questions, photos)

    def question_rows(self, image_ids: Container[str]) -> Sequence[int]:
        """The numbers of the answered questions about these images."""
        rows = self._bank.database.execute(
            "SELECT rowid, image_id FROM questions WHERE answer IS NOT NULL ORDER BY rowid"
        )
        return array("q", (row for row, image_id in rows if image_id in image_ids))

    def question(self, row: int) -> Question:
        return next(self._bank.where("rowid = ?", row))

    def questions_about(self, image_id: str) -> list[Question]:
        return [question for question in self._bank.about(image_id) if question.answer]

    def with_answers(self, image_ids: Iterable[str]) -> Iterator[tuple[Graph, list[str]]]:
        for image_id in image_ids:
            yield (
                self.scenes[image_id],
                [q.answer or "" for q in self.questions_about(image_id) if not q.source],
            )

    def _check_questions(self, path: Path, photos: Container[str]) -> None:
        for question_id, text in self._bank.database.execute("SELECT id, text FROM questions"):
            try:
                question_words(text)
            except InputError as error:
                raise InputError(f"{path}: question {question_id}: {error}") from error
        known = {key for key in self._bank.image_ids() if key in self.scenes or key in photos}
        if not (usable := len(self.question_rows(known))):
            raise InputError(f"{path}: no question has both an answer and a graph or photo")
        if skipped := len(self._bank) - usable:
            log.warning("%d questions have no answer or no graph, and are left out", skipped)
