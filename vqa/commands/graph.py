"""vqa-graph"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from reasoning.errors import InputError
from vqa.commands.common import Parser, run_command


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="vqa-graph", description="Convert GQA graph files into an HDF5 store.")
    parser.add_argument("inputs", type=Path, nargs="+", metavar="GRAPHS", help="files or stores")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.h5")
    return run_command(parser, _convert, argv)


def _convert(args: Namespace) -> int:
    from tqdm import tqdm

    from scene_graph.store import is_store, stream_graphs, write_store

    if not is_store(args.output):
        raise InputError(f"{args.output}: a store's name ends in .h5")
    if args.output.exists():
        raise InputError(f"{args.output} exists; remove it, or choose another name")
    graphs = (pair for path in args.inputs for pair in stream_graphs(path))
    count = write_store(args.output, tqdm(graphs, "converting", unit=" graphs", disable=None))
    print(f"{args.output}: {count} graphs")
    return 0


if __name__ == "__main__":  # for `torchrun -m`
    raise SystemExit(main())
