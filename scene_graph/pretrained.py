"""Loading pretrained models by name or folder: quietly, cache first, with a one-line failure."""

import io
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor

from reasoning.cache import cached
from reasoning.errors import ModelError
from reasoning.progress import fingerprint

log = logging.getLogger(__name__)

# The commits that the shipped weights were fitted to, or that the tests run.
REVISIONS = {
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "Salesforce/blip-vqa-base": "787b3d35d57e49572baabd22884b3d5a05acf072",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
_WEIGHTS = "model.safetensors"


class Pretrained(NamedTuple):
    """A transformers model. Only `model`, `tokenizer` and `part` import that library."""

    loader: str  # the name of a class with `from_pretrained`
    name: str  # on the hub, or a folder
    option: str  # how the user names a local folder instead

    def model(self, dtype: torch.dtype = torch.float32, **settings: Any) -> Any:
        import transformers

        config = self.part("AutoConfig")
        loader = getattr(transformers, self.loader)
        fitting = loader._model_mapping if self.loader.startswith("Auto") else [loader.config_class]
        if type(config) not in fitting:
            raise ModelError(
                f"{self.option} {self.name}: a {config.model_type} model does not fit here"
            )
        model, report = self.part(
            self.loader,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            dtype=dtype,
            **settings,
        )
        # transformers would fill the gaps with random numbers. A text model's pooler is never used.
        if report["mismatched_keys"] or any("pooler" not in key for key in report["missing_keys"]):
            kind = type(model).__name__
            raise ModelError(f"{self.option} {self.name}: its weights are not those of {kind}")
        return model.requires_grad_(False)

    def tokenizer(self) -> str:
        """As JSON for the `tokenizers` library, without padding or truncation."""
        from transformers import AutoTokenizer

        def load(name: str, **settings: Any) -> Any:
            tokenizer = AutoTokenizer.from_pretrained(name, **settings)
            # With only the model's own files at hand, transformers builds one that knows no words.
            if len(tokenizer) <= len(tokenizer.all_special_tokens):
                raise FileNotFoundError("the tokenizer's vocabulary is missing")
            return tokenizer

        backend = _load(load, self.name, self.option).backend_tokenizer
        backend.no_padding()
        backend.no_truncation()
        return backend.to_str()

    def part(self, loader: str, **settings: Any) -> Any:
        import transformers

        return _load(
            getattr(transformers, loader).from_pretrained, self.name, self.option, **settings
        )

    def model_type(self) -> str:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads((self._folder() / "config.json").read_bytes())["model_type"]  # type: ignore[operator]
        return self.part("AutoConfig").model_type

    def identity(self) -> object:
        """Something that changes whenever the model's files do. It downloads them if need be."""
        if Path(self.name).is_dir():
            return str(Path(self.name).resolve()), fingerprint(sorted(Path(self.name).iterdir()))
        if not (folder := self._folder()) or not any(folder.glob("*.safetensors")):
            self.model(torch.bfloat16)
        return str(self._folder())  # which is named after the commit

    def _folder(self) -> Path | None:
        from huggingface_hub.constants import HF_HUB_CACHE

        if Path(self.name).is_dir():
            return Path(self.name)
        # The hub's documented layout. Its own look-up would import an HTTP client.
        repository = Path(HF_HUB_CACHE, f"models--{self.name.replace('/', '--')}")
        with suppress(OSError):
            commit = REVISIONS.get(self.name) or (repository / "refs" / "main").read_text().strip()
            return repository / "snapshots" / commit
        return None


def cached_vectors(key: object, embed: Callable[[], Tensor]) -> Tensor:
    def make() -> bytes:
        np.save(content := io.BytesIO(), embed().cpu().numpy())
        return content.getvalue()

    return torch.from_numpy(cached(("vectors", key), make, np.load))


def _load(load: Callable[..., Any], name: str, option: str, **settings: Any) -> Any:
    revision = settings["revision"] = REVISIONS.get(name)
    # The cache comes first, so that a cached model never waits for the network.
    try:
        with _quiet(show_progress=False), suppress(OSError, ValueError):
            return load(name, local_files_only=True, **settings)
    except ImportError as error:  # some models need a further library, which the message names
        raise ModelError(f"{option} {name}: {' '.join(str(error).split())}") from error
    except SafetensorError as error:
        raise ModelError(
            f"{option} {name}: its weights are damaged, or only a Git LFS pointer; fetch them again"
        ) from error
    if Path(name).is_absolute() or Path(name).exists():
        raise ModelError(f"{option} {name}: not a folder with all of a model's files")
    try:
        _announce(name, revision)
        with _quiet(show_progress=True):
            return load(name, **settings)
    except Exception as error:  # the hub, its HTTP client and transformers each raise their own
        pinned = f" --revision {revision}" if revision else ""
        raise ModelError(
            f"cannot download the model {name!r}; on a connected machine run "
            f"`hf download {name}{pinned} --local-dir FOLDER`, then pass {option} FOLDER"
        ) from error


@cache
def _announce(name: str, revision: str | None) -> None:
    """Say what is coming. Offline this fails at once, where a download would retry for a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    if isinstance(try_to_load_from_cache(name, _WEIGHTS, revision=revision), str):
        get_hf_file_metadata(hf_hub_url(name, "config.json", revision=revision))
        return
    size = None
    with suppress(EntryNotFoundError):  # a large model comes in several files
        size = get_hf_file_metadata(hf_hub_url(name, _WEIGHTS, revision=revision)).size
    log.warning("downloading %s%s, once", name, f" ({size / 1e6:,.0f} MB)" if size else "")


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
