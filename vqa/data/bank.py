"""Questions indexed on disk, so that millions can be looked up by id or image in flat memory."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from reasoning.errors import InputError
from vqa.data.questions import Question, question_files, read_questions

_COLUMNS = ", ".join(f'"{name}"' for name in Question._fields)
QUESTION_COLUMNS = ", ".join(f'questions."{name}"' for name in Question._fields)


class QuestionBank:
    """A temporary SQLite database, which is gone when the process ends."""

    def __init__(self, path: Path | None = None) -> None:
        self.database = sqlite3.connect("", isolation_level=None)
        self.database.executescript(
            f"""PRAGMA journal_mode = OFF; PRAGMA cache_size = -100000;
            CREATE TABLE questions ({_COLUMNS}, UNIQUE (id))"""
        )
        for file in question_files(path) if path else ():
            self._add(file)
        self.database.execute("CREATE INDEX by_image ON questions (image_id)")

    def __len__(self) -> int:
        return self.value("SELECT count(*) FROM questions")

    def value(self, query: str, *values: Any) -> Any:
        """The first column of the query's first row."""
        return self.database.execute(query, values).fetchone()[0]

    def where(self, condition: str, *values: Any) -> Iterator[Question]:
        """In the files' order."""
        query = f"SELECT {_COLUMNS} FROM questions WHERE {condition} ORDER BY rowid"
        return map(question_from, self.database.execute(query, values))

    def about(self, image_id: str) -> list[Question]:
        return list(self.where("image_id = ?", image_id))

    def image_ids(self) -> list[str]:
        rows = self.database.execute("SELECT DISTINCT image_id FROM questions ORDER BY image_id")
        return [image_id for (image_id,) in rows]

    def insert(
        self, table: str, rows: Iterable[tuple], width: int, unique_in: Path | None = None
    ) -> None:
        """Rows start with an id. A repeat replaces the earlier, or is an error in `unique_in`."""
        latest: tuple = ()
        verb = "INSERT" if unique_in else "REPLACE"
        self.database.execute("BEGIN")  # one transaction is many times faster than one a row
        try:
            self.database.executemany(
                f"{verb} INTO {table} VALUES ({', '.join('?' * width)})",
                (latest := row for row in rows),
            )
        except sqlite3.IntegrityError as error:
            raise InputError(f"{unique_in}: the question id {latest[0]} appears twice") from error
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot index the questions: {error}; TMPDIR sets where") from error
        finally:
            self.database.commit()

    def _add(self, file: Path) -> None:
        questions = tqdm(read_questions(file), file.name, unit="", delay=2, disable=None)
        rows = (
            (*plain, _packed(answers or None), _packed(entailed or None), _packed(regions))
            for *plain, answers, entailed, regions in questions
        )
        self.insert("questions", rows, len(Question._fields), unique_in=file)


def question_from(row: tuple) -> Question:
    *plain, answers, entailed, regions = row
    return Question(*plain)._replace(
        answers=tuple(json.loads(answers)) if answers else (),
        entailed=tuple(json.loads(entailed)) if entailed else (),
        regions=tuple(json.loads(regions)) if regions else None,
    )


def _packed(ids: tuple[str, ...] | None) -> str | None:
    return None if ids is None else json.dumps(ids)
