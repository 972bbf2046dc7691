"""Making a describer from true graphs and the photos of some of them."""

import copy
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import ImageOps
from tqdm import tqdm

from reasoning.graph import Graph, Vocabulary
from reasoning.seeding import seeded
from reasoning.training.loop import LoopConfig
from scene_graph.perception.backbone import Backbone
from scene_graph.perception.closeups import CropEncoder
from scene_graph.perception.describer import Describer, DescriberConfig
from scene_graph.perception.fitting.distillation import (
    distil,
    distil_setting,
    fit_closeup_trust,
    take_closeups,
    try_closeups,
)
from scene_graph.perception.fitting.heads import View, fit_heads
from scene_graph.perception.fitting.instances import Instances, match_instances
from scene_graph.perception.fitting.priors import Truth, encode_truths, fit_priors
from scene_graph.perception.interface import Labels, Perception
from scene_graph.perception.owl import OwlPerception
from scene_graph.photo import load_photo
from scene_graph.scene import WHOLE_SCENE, attributes_and_relations, count_objects

_MOST_ATTRIBUTES, _MOST_RELATIONS = 600, 250  # the rest are too rare to learn
_WHOLE = torch.tensor([[0.0, 0, 1, 1]])


@dataclass(frozen=True)
class FittingConfig:
    priors: LoopConfig = field(default_factory=lambda: LoopConfig(steps=3000, learning_rate=4e-3))
    heads: LoopConfig = field(
        default_factory=lambda: LoopConfig(steps=600, learning_rate=3e-3, weight_decay=0.0)
    )
    folds: int = 4
    max_photos: int = 1000  # their detections are held in memory, at 4 MB a photo


def collect_labels(
    scenes: Iterable[Graph], more_names: Iterable[str], attribute_kinds: Mapping[str, list[str]]
) -> Labels:
    names = set(more_names)
    attributes: Counter[str] = Counter()
    relations: Counter[str] = Counter()
    for scene in scenes:
        pairs, triples = attributes_and_relations(scene)
        names.update(map(scene.name, range(count_objects(scene))))
        attributes.update(attribute for _, attribute in pairs)
        relations.update(relation for _, relation, _ in triples)
    # A head needs one output, even where the graphs have no attributes or no relations.
    common = sorted(text for text, _ in attributes.most_common(_MOST_ATTRIBUTES)) or ["plain"]
    kinds = defaultdict(list)
    for attribute in common:
        for kind in attribute_kinds.get(attribute, ()):
            kinds[kind].append(attribute)
    return Labels(
        names=sorted(names - {WHOLE_SCENE}),
        attributes=common,
        relations=sorted(text for text, _ in relations.most_common(_MOST_RELATIONS)) or ["near"],
        attribute_kinds=dict(kinds),
    )


class Fitted(NamedTuple):
    describer: Describer
    perception: Perception
    # For each of its photos, one whose heads were fitted to other photos. An agent trained through
    # these meets as many mistakes as it will on new photos.
    out_of_fold: dict[str, Perception]

    def perception_for(self, image_id: str) -> Perception:
        """One that was not fitted to this photo."""
        return self.out_of_fold.get(image_id, self.perception)


def fit_describer(
    scenes: Mapping[str, Graph],
    photos: Mapping[str, Path],
    unlabelled: Sequence[Path],
    boxed: Mapping[str, tuple[Path, Graph]],  # more photos, with every instance of a few classes
    labels: Labels,
    settings: Mapping[str, Mapping[str, int]],  # how common each value of each kind is
    config: DescriberConfig,
    fitting: FittingConfig,
    device: torch.device,
) -> Fitted:
    backbone = Backbone(config.detector, config.input_side, device, "--detector")
    describer = _new_describer(backbone, labels, config, fitting.priors.seed)
    crop_encoder = CropEncoder(config.magnifier, device) if config.magnifier else None
    truths = dict(zip(photos, encode_truths([scenes[key] for key in photos], labels), strict=True))
    views, closeups, pictures = {}, {}, []
    more = {f"/{number}": path for number, path in enumerate(unlabelled) if crop_encoder}
    for key, path in tqdm({**photos, **more}.items(), "looking", disable=None):
        photo, truth = load_photo(path), truths.get(key)
        candidates = backbone.detect(photo.image)
        if crop_encoder:
            closeups[key] = take_closeups(
                crop_encoder, photo.image, candidates, describer.name_texts, truth
            )
            pictures.append((candidates, crop_encoder.look_at_all(photo.image, _WHOLE)[0]))
        if truth is not None:
            mirrored = View(backbone.detect(ImageOps.mirror(photo.image)), _mirrored(truth))
            views[key] = View(candidates, truth), mirrored

    without_photo = [scene for image_id, scene in scenes.items() if image_id not in photos]
    for_priors = without_photo if len(without_photo) >= len(photos) else list(scenes.values())
    fit_priors(describer, encode_truths(for_priors, labels), fitting.priors)
    if crop_encoder and any(closeups.values()):
        distil(describer, crop_encoder, [item for item in closeups.values() if item])

    fold_describers = _cross_fit(
        describer, views, _instances(describer, backbone, views, boxed, fitting), fitting
    )
    if crop_encoder:
        kept = [(describer.distinct(boxes)[0], seen) for boxes, seen in pictures]
        for each in {describer, *fold_describers.values()}:
            distil_setting(each, crop_encoder, kept, settings)
    if trials := [
        try_closeups(fold_describers[key], item, truths[key])
        for key in photos
        if (item := closeups.get(key)) and len(item.things)
    ]:
        fit_closeup_trust(describer, trials, fitting.heads)
    seeing = {
        each: OwlPerception(each, backbone) for each in {describer, *fold_describers.values()}
    }
    return Fitted(describer, seeing[describer], {k: seeing[d] for k, d in fold_describers.items()})


def _new_describer(
    backbone: Backbone, labels: Labels, config: DescriberConfig, seed: int
) -> Describer:
    names = backbone.embed_once(labels.names)
    attributes = backbone.embed_once([f"{text} object" for text in labels.attributes])
    with seeded(seed):
        describer = Describer(config, labels, names.shape[1]).eval()
    describer.name_texts.copy_(names)
    describer.attribute_texts.copy_(attributes)
    return describer


def _mirrored(truth: Truth) -> Truth:
    boxes = truth.boxes.clone()
    boxes[:, [0, 2]] = 1 - truth.boxes[:, [2, 0]]
    return truth._replace(boxes=boxes)


def _instances(
    describer: Describer,
    backbone: Backbone,
    views: Mapping[str, Sequence[View]],
    boxed: Mapping[str, tuple[Path, Graph]],
    fitting: FittingConfig,
) -> dict[str, Instances]:
    """Heads fitted without them pick the few boxes of each photo that are worth keeping."""
    if boxed:
        fit_heads(describer, [view for pair in views.values() for view in pair], fitting.heads)
    classes = Vocabulary()
    return {
        key: match_instances(describer, backbone.detect(load_photo(path).image), truth, classes)
        for key, (path, truth) in tqdm(boxed.items(), "looking", disable=None)
        if count_objects(truth)
    }


def _cross_fit(
    describer: Describer,
    views: Mapping[str, Sequence[View]],
    instances: Mapping[str, Instances],
    fitting: FittingConfig,
) -> dict[str, Describer]:
    """Fit its heads to all photos. For each photo, give a copy that was fitted to others."""

    def fit(fitted: Describer, held_out: Container[str]) -> None:
        seen = [view for key in views if key not in held_out for view in views[key]]
        listed = [photo for key, photo in instances.items() if key not in held_out]
        fit_heads(fitted, seen, fitting.heads, listed)

    fold_describers: dict[str, Describer] = {}
    for fold in range(folds := min(fitting.folds, len(views))):
        held_out = {*list(views)[fold::folds], *list(instances)[fold::folds]}
        fit(describer_of_fold := copy.deepcopy(describer), held_out)
        fold_describers |= dict.fromkeys(held_out, describer_of_fold)
    fit(describer, ())
    return fold_describers
