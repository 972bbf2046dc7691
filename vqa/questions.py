"""GQA's question files."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reasoning.errors import InputError
from scene_graph.json_stream import stream_records


class Question(NamedTuple):
    id: str
    image_id: str
    text: str
    answer: str | None
    structure: str | None  # GQA's structural type, for reports only
    is_balanced: bool = True  # GQA scores only these


def read_questions(path: str | Path) -> Iterator[Question]:
    for question_id, record in stream_records(Path(path)):
        try:
            answer = record.get("answer")
            question = Question(
                id=question_id,
                image_id=str(record["imageId"]),
                text=record["question"],
                answer=None if answer is None else str(answer),
                structure=(record.get("types") or {}).get("structural"),
                is_balanced=record.get("isBalanced") is not False,
            )
        except (KeyError, AttributeError) as error:
            raise InputError(
                f"{path}: question {question_id} needs the fields imageId and question"
            ) from error
        yield question
