"""kg-reason train"""

from argparse import Namespace
from pathlib import Path

from reasoning import kg
from reasoning.embedding.config import EMBEDDINGS
from reasoning.kg.catalogue import CONFIGS, settings_of
from vqa.commands.common import Parser, is_first_process, is_graph_file
from vqa.commands.kg.options import Action, add_data, add_settings, given, layout, triples

_OPTIONS = "names device resume model patterns rules latent embedding literals".split()
_SETTINGS = settings_of(*CONFIGS)


def train(parser: Parser) -> Action:
    """train a model on triples"""
    add_data(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    add("--model", choices=CONFIGS, metavar="NAME", help=f"{', '.join(CONFIGS)} (default: complex)")
    add("--resume", action="store_true", help="go on with the run in that folder")
    add("--patterns", type=Path, metavar="FILE", help="entity, phrase and entity, from a text")
    add("--rules", type=Path, metavar="FILE", help="rules that an embedding is to obey")
    add = parser.add_argument_group("for kblrn and mix").add_argument
    add("--latent", choices=EMBEDDINGS, metavar="NAME", help="the embedding to train first")
    add("--embedding", type=Path, metavar="DIR", help="or one that is trained on the same data")
    add("--literals", type=Path, metavar="FILE", help="for kblrn: entity, attribute and number")
    add_settings(parser, _SETTINGS)
    return _train


def _train(args: Namespace) -> int:
    kg.train(
        triples(args.data),
        args.output,
        keep_repeats=is_graph_file(args.data),
        **layout(args),
        **given(args, _OPTIONS),
        **given(args, _SETTINGS),
    )
    if is_first_process():
        print(args.output)
    return 0
