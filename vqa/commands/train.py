"""vqa-train"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from reasoning.errors import InputError
from vqa.commands.common import Parser, find_release, is_first_process, run_command


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="vqa-train", description="Train an agent on scene graphs.")
    parser.add_argument(
        "--graphs", type=Path, metavar="G.json", help="GQA graphs, or a store (.h5)"
    )
    parser.add_argument(
        "--questions", type=Path, metavar="Q.json", help="real questions, to add to generated ones"
    )
    parser.add_release()
    parser.add_argument(
        "--images", type=Path, metavar="DIR", help="the graphs' photos, to learn to see from"
    )
    parser.add_argument(
        "--unlabelled", type=Path, metavar="DIR", help="more photos, without graphs"
    )
    parser.add_argument(
        "--boxes",
        type=Path,
        metavar="B.json",
        help="every instance of a few classes, as GQA graphs",
    )
    parser.add_argument("--no-images", action="store_true", help="with --gqa: learn on graphs only")
    parser.add_argument(
        "--ontology",
        type=Path,
        metavar="DIR",
        help="GQA's label lists (default: as in the shipped model)",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--config",
        default="laptop",
        metavar="NAME|FILE",
        help="a preset or a TOML file (default: laptop)",
    )
    parser.add_argument(
        "--init", metavar="DIR", help="a checkpoint to fine-tune, or the word 'shipped'"
    )
    parser.add_argument(
        "--resume", action="store_true", help="go on with the run in the output folder"
    )
    parser.add_argument("--detector", metavar="NAME", help="the OWL-ViT or OWLv2 model to fit to")
    parser.add_pretrained()
    return run_command(parser, _train, argv)


def _train(args: Namespace) -> int:
    if release := find_release(args, prefer="balanced"):
        args.graphs, args.questions = (
            args.graphs or release.graphs,
            args.questions or release.questions,
        )
        args.images = args.images or (None if args.no_images else release.images)
        if args.graphs is None:
            raise InputError(
                f"{args.gqa}: the split {args.split!r} has no scene graphs to train on"
            )
    elif args.graphs is None:
        raise InputError("pass --graphs, or --gqa and --split")

    from reasoning.devices import choose_device
    from reasoning.training.checkpoint import MODEL_FILE
    from reasoning.training.config import override
    from vqa.agent.checkpoint import SHIPPED, load_configs
    from vqa.training.config import TrainConfig, load_config
    from vqa.training.run import Sources, run_training

    init = None if args.init is None else SHIPPED if args.init == "shipped" else Path(args.init)
    config = load_config(args.config, override(TrainConfig(), load_configs(init) if init else {}))
    if args.encoder:
        config = override(config, {"agent": {"encoder": {"name": args.encoder}}})
    if args.detector:
        config = override(config, {"describer": {"detector": args.detector}})
    sources = Sources(
        args.graphs, args.questions, args.images, args.ontology, init, args.unlabelled, args.boxes
    )
    run_training(sources, args.output, config, choose_device(args.device), args.resume)
    if is_first_process():
        print(args.output / MODEL_FILE)
    return 0


if __name__ == "__main__":  # for `torchrun -m`
    raise SystemExit(main())
