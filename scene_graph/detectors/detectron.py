"""A detectron2 model, from the user's configuration (YAML or LazyConfig) and weights."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from reasoning.errors import ModelError
from scene_graph.detectors.proposals import Proposals
from scene_graph.photo import Photo

CONFIG_SUFFIXES = (".yaml", ".yml", ".py")


class Detectron2Detector:
    def __init__(
        self,
        config: Path,
        weights: Path | None,
        classes: Sequence[str] | None,
        device: torch.device,
    ) -> None:
        try:
            from detectron2.data import MetadataCatalog
        except ImportError as error:
            raise ModelError(
                f"--detector {config} needs detectron2: conda install -c conda-forge detectron2"
            ) from error
        try:
            build = _from_lazy_config if config.suffix.lower() == ".py" else _from_yaml
            self._model, self._resize, self._format, named_weights, dataset = build(config)
        except Exception as error:  # a configuration can fail in any way
            cause = " ".join(str(error).split())
            raise ModelError(f"{config}: not a detectron2 configuration ({cause})") from error
        if weights is None and not (named_weights and Path(named_weights).is_file()):
            raise ModelError(f"{config} names no weights on this machine; pass --detector-weights")
        _load_weights(self._model, weights or Path(named_weights))
        self._model.to(device).eval()
        registered = MetadataCatalog.get(dataset).get("thing_classes") if dataset else None
        self._classes = list(classes or registered or ())
        if not self._classes:
            raise ModelError(f"{config} names no known data set; pass --detector-classes")

    @torch.no_grad()
    def propose(self, photo: Photo) -> Proposals:
        from detectron2.data.detection_utils import convert_PIL_to_numpy
        from detectron2.data.transforms import AugInput, AugmentationList

        image = AugInput(convert_PIL_to_numpy(photo.image, self._format).copy())
        AugmentationList(self._resize)(image)
        pixels = torch.tensor(image.image).permute(2, 0, 1).float()
        width, height = photo.image.size
        inputs = {"image": pixels, "height": height, "width": width}
        found = self._model([inputs])[0]["instances"].to("cpu")
        if len(found) and (highest := int(found.pred_classes.max())) >= len(self._classes):
            raise ModelError(
                f"the detector has a class {highest + 1}, but only {len(self._classes)} names"
            )
        boxes = found.pred_boxes.tensor / torch.tensor([width, height] * 2)
        return Proposals(
            boxes, [self._classes[n] for n in found.pred_classes.tolist()], found.scores
        )


def _from_yaml(path: Path) -> tuple[Any, list, str, str, str | None]:
    from detectron2.config import get_cfg
    from detectron2.data.detection_utils import build_augmentation
    from detectron2.modeling import build_model

    config = get_cfg()
    config.merge_from_file(str(path), allow_unsafe=False)
    config.MODEL.DEVICE = "cpu"
    dataset = next(iter(config.DATASETS.TEST or config.DATASETS.TRAIN), None)
    resize = build_augmentation(config, is_train=False)
    return build_model(config), resize, config.INPUT.FORMAT, config.MODEL.WEIGHTS, dataset


def _from_lazy_config(path: Path) -> tuple[Any, list, str, str, str | None]:
    from detectron2.config import LazyConfig, instantiate
    from detectron2.data.transforms import ResizeShortestEdge
    from omegaconf import OmegaConf

    config = LazyConfig.load(str(path))

    def setting(key: str) -> Any:
        return OmegaConf.select(config, key)

    resize = setting("dataloader.test.mapper.augmentations")
    order = setting("dataloader.test.mapper.image_format") or setting("model.input_format") or "BGR"
    datasets = setting("dataloader.test.dataset.names")
    return (
        instantiate(config.model),
        [ResizeShortestEdge(800, 1333)] if resize is None else list(instantiate(resize)),
        order,
        setting("train.init_checkpoint"),
        datasets if isinstance(datasets, str | None) else datasets[0],
    )


def _load_weights(model: torch.nn.Module, path: Path) -> None:
    """Tensors only. detectron2's own loader would run whatever a pickle holds."""
    try:
        is_safetensors = path.suffix.lower() == ".safetensors"
        saved: Any = (
            load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
        )
        missing, _ = model.load_state_dict(saved.get("model", saved), strict=False)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from error
    except (
        pickle.UnpicklingError,
        SafetensorError,
        RuntimeError,
        EOFError,
        AttributeError,
    ) as error:
        raise ModelError(
            f"{path}: not plain tensors (.pth or .safetensors) that fit the configuration"
        ) from error
    if missing:
        raise ModelError(f"{path}: {len(missing)} weights are missing, such as {missing[0]}")
