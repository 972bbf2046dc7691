"""Rows of results: as JSON, as a table in a file, or as lines to read."""

import json
import sys
from argparse import Namespace
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vqa.commands.common import Parser, positive
from vqa.commands.kg.options import printable

Row = Mapping[str, Any]


def add_output(parser: Parser, top_k: int) -> None:
    parser.add_argument(
        "--top-k", type=positive, default=top_k, metavar="K", help=f"default: {top_k}"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true")
    form.add_argument("-o", "--output", type=Path, metavar="OUT.{csv,tsv}")


def emit(
    args: Namespace, titles: Sequence[str], rows: Iterable[Row],
    shown: Sequence[tuple[str, str]] = (),
) -> int:  # fmt: skip
    """`shown` names the columns of ids and labels for lines to read; without it, CSV is printed."""
    from reasoning.kg.writing import save_rows, write_rows

    if args.json:
        print(json.dumps(list(rows), indent=2))
    elif args.output:
        save_rows(args.output, titles, map(_with_why, rows))
    elif shown:
        for row in rows:
            print(*_lines(row, shown), sep="\n")
    else:
        write_rows(sys.stdout, titles, map(_with_why, rows))
    return 0


def check_table(
    args: Namespace, titles: Sequence[str], *inputs: Path | None, trained_on: Container[str] = ()
) -> None:
    """Before the work, whether `emit` may write where it is told to."""
    from reasoning.kg.writing import check_results, table_of

    if args.output:
        check_results(args.output, table_of(titles), inputs, trained_on)


def print_report(report: Row, as_json: bool) -> int:
    width = 2 + max(map(len, report))
    lines = (f"{k:{width}}{v:{'.4f' if isinstance(v, float) else ''}}" for k, v in report.items())
    print(json.dumps(report, indent=2) if as_json else "\n".join(lines))
    return 0


def _lines(row: Row, shown: Sequence[tuple[str, str]]) -> Iterator[str]:
    cells = [row[label] + f" ({row[key]})" * (row[key] != row[label]) for key, label in shown]
    figure = row.get("similarity", row.get("score", row.get("probability")))
    cells.append("known" if row.get("known") else "" if figure is None else f"{figure:.3f}")
    cells += [f"via {row['via']}"] if row.get("via") else []
    yield "\t".join(map(printable, cells)).rstrip()
    for reason in row.get("reasons", ()):
        yield f"  {reason['weight']:6.2f}  {printable(_in_words(reason))}"


def _with_why(row: Row) -> Row:
    return {"why": "; ".join(map(_in_words, row.get("reasons", ()))), **row}


def _in_words(reason: Row) -> str:
    side = f"{reason['kind']}: " if reason["kind"] in ("for", "against") else ""
    return side + reason["text"] + (f", by the rule {reason['rule']}" if reason["rule"] else "")
