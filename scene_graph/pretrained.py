"""Loading pretrained models by name or folder: quietly, cache first, with a one-line failure."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from reasoning.errors import InputError


def load_pretrained(loader: Any, name: str, option: str, **settings: Any) -> Any:
    """`loader.from_pretrained(name)`. `option` is how the user names a local folder instead."""
    with _quiet():
        # The cache comes first so that a cached model never waits for the network.
        with suppress(OSError):
            return loader.from_pretrained(name, local_files_only=True, **settings)
        try:
            return loader.from_pretrained(name, **settings)
        except Exception as error:  # the hub, its HTTP client and transformers each raise their own
            raise InputError(
                f"cannot download or load the model {name!r}; on a connected machine run "
                f"`hf download {name} --local-dir FOLDER`, then pass {option} FOLDER"
            ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    from huggingface_hub.utils import logging as hub_logging
    from transformers.utils import logging

    levels = logging.get_verbosity(), hub_logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    hub_logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(levels[0])
        hub_logging.set_verbosity(levels[1])
        if had_bars:
            logging.enable_progress_bar()
