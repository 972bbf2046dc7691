"""vqa-graph"""

from __future__ import annotations

import tempfile
from argparse import Namespace
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from reasoning.errors import InputError
from reasoning.outputs import check_output
from vqa.commands.common import Parser, is_graph_file, load_pipeline, model_identity, run_command

if TYPE_CHECKING:
    from scene_graph.store import Entry


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="vqa-graph", description="Turn photos into scene graphs.")
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT",
        help="photos and folders; or graph files (.json, .h5), to convert or join",
    )  # fmt: skip
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT",
        help="a store (.h5), which is lossless; or GQA's format (.json), which keeps what is sure",
    )  # fmt: skip
    parser.add_argument("--draw", type=Path, metavar="DIR", help="draw each photo's graph on it")
    parser.add_model(answers=False)
    return run_command(parser, _graph, argv)


def _graph(args: Namespace) -> int:
    _check(args)
    if not is_graph_file(args.inputs[0]):
        return _from_photos(args)
    from scene_graph.store import stream_entries

    _write(args.output, (entry for path in args.inputs for entry in stream_entries(path)))
    return 0


def _check(args: Namespace) -> None:
    if not args.output and not args.draw:
        raise InputError("pass -o OUT.h5, -o OUT.json or --draw DIR")
    if args.output and not is_graph_file(args.output):
        raise InputError(f"{args.output}: the output is a file whose name ends in .h5 or .json")
    for path in args.inputs:
        if not path.exists():
            raise InputError(f"{path}: No such file or directory")
        if is_graph_file(path) != is_graph_file(args.inputs[0]):
            raise InputError("pass either photos or graph files, not both")
        if args.draw and is_graph_file(path):
            raise InputError("--draw needs the photos, not a graph file")
    if args.output:
        from scene_graph.export import GRAPH_FILE
        from scene_graph.store import STORE, is_store

        kind = STORE if is_store(args.output) else GRAPH_FILE
        check_output(args.output, kind, [*(p for p in args.inputs if p.is_file()), args.labels])


def _from_photos(args: Namespace) -> int:
    from reasoning import team
    from reasoning.progress import progress_folder
    from scene_graph.store import Entry
    from vqa.collection import Collection, name_photos

    photos, pipeline = name_photos(args.inputs), load_pipeline(args)
    with team.joined(pipeline.model.agent.device), ExitStack() as stack:
        if args.output:
            folder = stack.enter_context(progress_folder(args.output, *model_identity(args)))
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        collection = Collection(photos, pipeline, folder)
        failed = collection.look_at_all(args.draw)
        if team.is_leader() and args.output and len(failed) < len(photos):
            _check_nothing_is_lost(args.output, failed)
            entries = (
                Entry(key, pipeline.scene_graph(seen, setting=True), seen)
                for key, seen in collection.regions()
            )
            _write(args.output, entries)
        return int(team.is_leader() and bool(failed))


def _check_nothing_is_lost(output: Path, failed: Sequence[str]) -> None:
    from scene_graph.store import stream_graphs

    if failed and output.exists() and output.stat().st_size:
        lost = [key for key, _ in stream_graphs(output, set(failed))]
        if lost:
            raise InputError(
                f"{output} is left as it was: it has graphs of {len(lost)} photos that cannot be "
                f"read now, such as {lost[0]}; mend or remove those, or choose another output"
            )


def _write(output: Path, entries: Iterable[Entry]) -> None:
    from tqdm import tqdm

    from scene_graph.store import is_store, write_store

    entries = tqdm(entries, "writing", unit=" graphs", delay=1, disable=None)
    if is_store(output):
        count = write_store(output, entries)
    else:
        from scene_graph.export import write_gqa

        count = write_gqa(output, (entry[:2] for entry in entries))
    print(f"{output}: {count} graphs")


if __name__ == "__main__":  # for `torchrun -m`
    raise SystemExit(main())
