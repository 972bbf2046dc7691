"""Loading pretrained models by name or folder: quietly, cache first, with a one-line failure."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reasoning.errors import InputError


def load_pretrained(loader: Any, name: str, option: str, **settings: Any) -> Any:
    """`loader.from_pretrained(name)`. `option` is how the user names a local folder instead."""
    model, report = _load(
        loader.from_pretrained,
        name,
        option,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
        **settings,
    )
    # transformers would fill the gaps with random numbers. A text model's pooler is never used.
    if report["mismatched_keys"] or any("pooler" not in key for key in report["missing_keys"]):
        raise InputError(f"{option} {name}: its weights are not those of {type(model).__name__}")
    return model


def load_tokenizer(name: str, option: str) -> Any:
    from transformers import AutoTokenizer

    def load(name: str, **settings: Any) -> Any:
        tokenizer = AutoTokenizer.from_pretrained(name, **settings)
        # With only the model's own files at hand, transformers builds one that knows no words.
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise FileNotFoundError("the tokenizer's vocabulary is missing")
        return tokenizer

    return _load(load, name, option)


def _load(load: Callable[..., Any], name: str, option: str, **settings: Any) -> Any:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    # The cache comes first, so that a cached model never waits for the network.
    with _quiet(show_progress=False), suppress(OSError, ValueError):
        return load(name, local_files_only=True, **settings)
    if Path(name).is_absolute() or Path(name).exists():
        raise InputError(f"{option} {name}: not a folder with all of a model's files")
    try:
        with _quiet(show_progress=sys.stderr.isatty()):
            # This fails at once when offline, where a download would retry for a minute.
            get_hf_file_metadata(hf_hub_url(name, "config.json"))
            return load(name, **settings)
    except Exception as error:  # the hub, its HTTP client and transformers each raise their own
        raise InputError(
            f"cannot download the model {name!r}; on a connected machine run "
            f"`hf download {name} --local-dir FOLDER`, then pass {option} FOLDER"
        ) from error


@contextmanager
def _quiet(show_progress: bool) -> Iterator[None]:
    from huggingface_hub.utils import logging as hub_logging
    from transformers.utils import logging

    levels = logging.get_verbosity(), hub_logging.get_verbosity()
    hides_bars = logging.is_progress_bar_enabled() and not show_progress
    logging.set_verbosity_error()
    hub_logging.set_verbosity_error()
    if hides_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(levels[0])
        hub_logging.set_verbosity(levels[1])
        if hides_bars:
            logging.enable_progress_bar()
