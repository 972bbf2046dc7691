"""vqa-serve"""

import ipaddress
import logging
import socket
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from reasoning import kg
from reasoning.errors import InputError
from vqa.commands.common import Parser, load_pipeline, run_command

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="vqa-serve", description="A page and a JSON API to ask about photos in.")
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="default: 8000; 0 for any"
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    parser.add_argument(
        "--debate-model", type=Path, metavar="DIR", help="an r2d2 model to argue with"
    )
    parser.add_model()
    return run_command(parser, _serve, argv)


def _serve(args: Namespace) -> int:
    with _listening(args.host, args.port) as listener:  # before the models, which take seconds
        import uvicorn

        from vqa.serve.app import make_app
        from vqa.serve.guard import LOOPBACK_NAMES

        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        if not is_local:
            log.warning("anyone who can reach %s can use this server; it has no login", address)
        debater = kg.load(args.debate_model, args.device) if args.debate_model else None
        app = make_app(
            load_pipeline(args), debater, (*LOOPBACK_NAMES, address) if is_local else None
        )
        print(f"http://{f'[{address}]' if ':' in address else address}:{port}/", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", server_header=False)).run(
            [listener]
        )
    return 0


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    return listener


if __name__ == "__main__":
    raise SystemExit(main())
