"""The subcommands of kg-reason that put questions to a model."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from reasoning.errors import InputError
from vqa.commands.common import Parser
from vqa.commands.kg.options import Action, add_layout, add_model, layout, load_model
from vqa.commands.kg.output import add_output, check_table, emit

if TYPE_CHECKING:
    from reasoning.kg import Reasoner

_TRIPLE = ("head", "relation", "tail")
_FACT = (*_TRIPLE, "probability", "known", *(f"{part}_label" for part in _TRIPLE))
_END = ("entity", "probability", "known", "label", "via")
_NEIGHBOUR = ("entity", "similarity", "label")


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
        model = _load(args, _FACT, args.queries)
        if args.queries:
            rows = model.predict_all(args.queries, args.top_k, not args.show_known, **layout(args))
            return emit(args, ("query", *_titles(model)), rows)
        head, relation, tail = args.triple
        facts = model.predict(head, relation, tail, args.top_k, args.hide_known)
        blanks = [part for part, text in zip(_TRIPLE, args.triple, strict=True) if text == "?"]
        shown = [(part, f"{part}_label") for part in blanks or _TRIPLE]
        return emit(args, _titles(model), facts, shown)

    return run


def path(parser: Parser) -> Action:
    """follow several relations in turn, through missing facts too"""
    _add_common(parser, 10)
    parser.add_argument("head", metavar="HEAD")
    parser.add_argument("relations", nargs="+", metavar="RELATION", help="^NAME reads it backwards")
    return lambda args: emit(
        args,
        _END,
        _load(args, _END).path(args.head, *args.relations, top_k=args.top_k),
        [("entity", "label")],
    )


def missing(parser: Parser) -> Action:
    """the likeliest triples that the data lacks, as CSV"""
    _add_common(parser, 100)
    parser.add_argument("--relation", metavar="NAME", help="of this relation only")

    def run(args: Namespace) -> int:
        model = _load(args, _FACT)
        return emit(args, _titles(model), model.missing(args.relation, args.top_k))

    return run


def doubtful(parser: Parser) -> Action:
    """the least plausible stored triples, as CSV"""
    _add_common(parser, 100)
    parser.add_argument("--relation", metavar="NAME", help="of this relation only")
    return lambda args: emit(args, _FACT, _load(args, _FACT).doubtful(args.relation, args.top_k))


def neighbours(parser: Parser) -> Action:
    """the entities most like one"""
    _add_common(parser, 10)
    parser.add_argument("entity", metavar="ENTITY")
    return lambda args: emit(
        args,
        _NEIGHBOUR,
        _load(args, _NEIGHBOUR).neighbours(args.entity, args.top_k),
        [("entity", "label")],
    )


def export(parser: Parser) -> Action:
    """write the entities' vectors"""
    add_model(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.{npz,csv,tsv}")
    parser.add_argument("--relations", action="store_true", help="the relations' instead")

    def run(args: Namespace) -> int:
        from reasoning.kg.writing import VECTORS, check_results, save_vectors

        model = load_model(args)
        check_results(args.output, VECTORS, [args.model], model.trained.dataset.sources)
        save_vectors(args.output, *model.vectors(args.relations))
        return 0

    return run


def _add_common(parser: Parser, top_k: int) -> None:
    add_model(parser)
    add_output(parser, top_k)


def _load(args: Namespace, titles: tuple[str, ...], *inputs: Path | None) -> Reasoner:
    model = load_model(args)
    check_table(args, titles, args.model, *inputs, trained_on=model.trained.dataset.sources)
    return model


def _titles(model: Reasoner) -> tuple[str, ...]:
    return (*_FACT, "why") if model.gives_reasons else _FACT
