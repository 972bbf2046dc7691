"""GQA's question files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from reasoning.errors import InputError
from scene_graph.json_stream import stream_records

_NOT_STEPS = ("exist", "query: name", "choose name")  # GQA's count of steps leaves these out


class Question(NamedTuple):
    """The answerer reads only the text. All that follows the answer is for reports."""

    id: str
    image_id: str
    text: str
    answer: str | None = None
    is_balanced: bool = True  # GQA scores only these
    structural: str | None = None
    semantic: str | None = None
    detailed: str | None = None
    group: str | None = None  # questions with answers of one sort
    steps: int | None = None  # of its program
    type: str | None = None  # outside GQA, such as "yes/no"
    source: str | None = None  # the data set that it comes from
    answers: tuple[str, ...] = ()  # where several people gave one
    entailed: tuple[str, ...] = ()  # other questions whose answers follow from this one's
    regions: tuple[str, ...] | None = None  # the objects that it and its full answer mention


def question_files(path: Path) -> list[Path]:
    """The file itself, or the JSON files of a folder."""
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() == ".json"]
    if not files:
        raise InputError(f"{path}: no question files (.json) in this folder")
    return files


def read_questions(path: Path) -> Iterator[Question]:
    for question_id, record in stream_records(path):
        if not isinstance(record, dict) or not {"imageId", "question"} <= record.keys():
            raise InputError(
                f"{path}: question {question_id} needs the fields imageId and question"
            )
        try:
            yield _parse(question_id, record)
        except (KeyError, AttributeError, TypeError) as error:
            raise InputError(
                f"{path}: question {question_id} has a field that is not as in GQA ({error})"
            ) from error


def _parse(question_id: str, record: dict[str, Any]) -> Question:
    types, program = record.get("types") or {}, record.get("semantic")
    steps = regions = None
    answers = _answers(record.get("answers") or [])
    answer = _text(record.get("answer", max(answers, key=answers.count, default=None)))
    if isinstance(program, list) and program:
        texts = (f"{step['operation']}: {step['argument']}" for step in program)
        steps = sum(not any(word in text for word in _NOT_STEPS) for text in texts)
    if pointers := record.get("annotations"):
        parts = (pointers.get(part) or {} for part in ("question", "fullAnswer"))
        regions = tuple(str(object_id) for part in parts for object_id in part.values())
    return Question(
        id=question_id,
        image_id=str(record["imageId"]),
        text=_text(record["question"]) or "",
        answer=answer and " ".join(answer.lower().split()),  # as answers are given
        is_balanced=record.get("isBalanced") not in (False, "false", "False"),
        structural=_text(types.get("structural")),
        semantic=_text(types.get("semantic")),
        detailed=_text(types.get("detailed")),
        group=_text((record.get("groups") or {}).get("global")),
        steps=steps,
        type=_text(record.get("type")),
        source=_text(record.get("source")),
        answers=answers,
        entailed=tuple(key for key in map(str, record.get("entailed") or ()) if key != question_id),
        regions=regions,
    )


def _answers(listed: Any) -> tuple[str, ...]:
    """Texts, or VQA's own records with an "answer" each."""
    if not isinstance(listed, list):
        raise TypeError(f"answers is a list, not {listed!r:.40}")
    return tuple(_text(a["answer"] if isinstance(a, dict) else a) or "" for a in listed)


def _text(value: Any) -> str | None:
    if isinstance(value, (list, dict)):
        raise TypeError(f"expected text, not {value!r:.40}")
    return None if value is None else str(value)
