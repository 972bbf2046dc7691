"""The subcommands of kg-reason that put questions to a model."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reasoning.errors import InputError
from vqa.commands.common import Parser, positive
from vqa.commands.kg.options import Action, add_layout, add_model, layout, load_model

_TRIPLE = ("head", "relation", "tail")
_FACT = (*_TRIPLE, "probability", "known", *(f"{part}_label" for part in _TRIPLE))

Rows = Iterable[Mapping[str, Any]]


def predict(parser: Parser) -> Action:
    """fill the ? in a triple, or judge a whole one"""
    _add_common(parser, 10)
    parser.add_argument("triple", nargs="*", metavar="HEAD RELATION TAIL", help="one may be ?")
    parser.add_argument("--queries", type=Path, metavar="FILE", help="a table of those; gives CSV")
    parser.add_argument("--hide-known", action="store_true", help="as is the default for a file")
    parser.add_argument("--show-known", action="store_true", help="as is the default for one query")
    add_layout(parser)

    def run(args: Namespace) -> int:
        if len(args.triple) != (0 if args.queries else 3):
            raise InputError(
                "give HEAD RELATION TAIL, with any ? in quotes; or else --queries FILE"
            )
        model = load_model(args)
        if args.queries:
            rows = model.predict_all(args.queries, args.top_k, not args.show_known, **layout(args))
            return _emit(args, ("query", *_FACT), rows)
        head, relation, tail = args.triple
        facts = model.predict(head, relation, tail, args.top_k, args.hide_known)
        blanks = [part for part, text in zip(_TRIPLE, args.triple, strict=True) if text == "?"]
        shown = [(part, f"{part}_label") for part in blanks or _TRIPLE]
        return _emit(args, _FACT, facts, shown)

    return run


def path(parser: Parser) -> Action:
    """follow several relations in turn, through missing facts too"""
    _add_common(parser, 10)
    parser.add_argument("head", metavar="HEAD")
    parser.add_argument("relations", nargs="+", metavar="RELATION", help="^NAME reads it backwards")
    return lambda args: _emit(
        args,
        ("entity", "probability", "known", "label", "via"),
        load_model(args).path(args.head, *args.relations, top_k=args.top_k),
        [("entity", "label")],
    )


def missing(parser: Parser) -> Action:
    """the likeliest triples that the data lacks, as CSV"""
    _add_common(parser, 100)
    parser.add_argument("--relation", metavar="NAME", help="of this relation only")
    return lambda args: _emit(args, _FACT, load_model(args).missing(args.relation, args.top_k))


def doubtful(parser: Parser) -> Action:
    """the least plausible stored triples, as CSV"""
    _add_common(parser, 100)
    parser.add_argument("--relation", metavar="NAME", help="of this relation only")
    return lambda args: _emit(args, _FACT, load_model(args).doubtful(args.relation, args.top_k))


def neighbours(parser: Parser) -> Action:
    """the entities most like one"""
    _add_common(parser, 10)
    parser.add_argument("entity", metavar="ENTITY")
    return lambda args: _emit(
        args,
        ("entity", "similarity", "label"),
        load_model(args).neighbours(args.entity, args.top_k),
        [("entity", "label")],
    )


def export(parser: Parser) -> Action:
    """write the entities' vectors"""
    add_model(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.{npz,csv,tsv}")
    parser.add_argument("--relations", action="store_true", help="the relations' instead")

    def run(args: Namespace) -> int:
        from reasoning.kg.writing import save_vectors

        save_vectors(args.output, *load_model(args).vectors(args.relations))
        return 0

    return run


def _add_common(parser: Parser, top_k: int) -> None:
    add_model(parser)
    parser.add_argument(
        "--top-k", type=positive, default=top_k, metavar="K", help=f"default: {top_k}"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true")
    form.add_argument("-o", "--output", type=Path, metavar="OUT.{csv,tsv}")


def _emit(
    args: Namespace, titles: Sequence[str], rows: Rows, shown: Sequence[tuple[str, str]] = ()
) -> int:
    """`shown` names the columns of ids and labels for lines to read; without it, CSV is printed."""
    from reasoning.kg.writing import save_rows, write_rows

    if args.json:
        print(json.dumps(list(rows), indent=2))
    elif args.output:
        queries = getattr(args, "queries", None)
        if queries and args.output.exists() and args.output.samefile(queries):
            raise InputError(f"{args.output}: the answers would overwrite the queries")
        save_rows(args.output, titles, rows)
    elif shown:
        for row in rows:
            print(_line(row, shown))
    else:
        write_rows(sys.stdout, titles, rows)
    return 0


def _line(row: Mapping[str, Any], shown: Sequence[tuple[str, str]]) -> str:
    cells = [row[label] + f" ({row[key]})" * (row[key] != row[label]) for key, label in shown]
    figure = row.get("similarity", row.get("probability"))
    cells.append("known" if row.get("known") else "" if figure is None else f"{figure:.3f}")
    cells += [f"via {row['via']}"] if row.get("via") else []
    return "\t".join(
        "".join(c if c.isprintable() else " " for c in cell) for cell in cells
    ).rstrip()
