"""Making a describer from true graphs and the photos of some of them."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import ImageOps
from tqdm import tqdm

from reasoning.graph import Graph
from reasoning.training.loop import LoopConfig
from scene_graph.backbone import Backbone
from scene_graph.closeups import Magnifier
from scene_graph.describer import Beliefs, Describer, DescriberConfig, Labels
from scene_graph.distillation import (
    distil,
    distil_setting,
    fit_closeup_trust,
    take_closeups,
    try_closeups,
)
from scene_graph.fit_heads import View, fit_heads
from scene_graph.fit_priors import Truth, encode_truths, fit_priors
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
    max_photos: int = 1000  # their detections are held in memory, at 3 MB a photo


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
    # A photo as seen by heads that were not fitted to it. An agent trained on these meets as many
    # mistakes as it will on new photos.
    first_impression: Callable[[str], Beliefs]


def fit_describer(
    scenes: Mapping[str, Graph],
    photos: Mapping[str, Path],
    unlabelled: Sequence[Path],
    labels: Labels,
    settings: Mapping[str, Mapping[str, int]],  # how common each value of each kind is
    config: DescriberConfig,
    fitting: FittingConfig,
    device: torch.device,
) -> Fitted:
    backbone = Backbone(config.detector, config.input_side, device, "--detector")
    describer = _new_describer(backbone, labels, config, fitting.priors.seed)
    magnifier = Magnifier(config.magnifier, device) if config.magnifier else None
    truths = dict(zip(photos, encode_truths([scenes[key] for key in photos], labels), strict=True))
    views, sizes, closeups, pictures = {}, {}, {}, []
    more = {f"/{number}": path for number, path in enumerate(unlabelled) if magnifier}
    for key, path in tqdm({**photos, **more}.items(), "looking", disable=None):
        photo, truth = load_photo(path), truths.get(key)
        candidates = backbone.detect(photo.image)
        if magnifier:
            closeups[key] = take_closeups(
                magnifier, photo.image, candidates, describer.name_texts, truth
            )
            pictures.append((candidates, magnifier.look_at_all(photo.image, _WHOLE)[0]))
        if truth is not None:
            mirrored = View(backbone.detect(ImageOps.mirror(photo.image)), _mirrored(truth))
            views[key], sizes[key] = (View(candidates, truth), mirrored), photo.size

    without_photo = [scene for image_id, scene in scenes.items() if image_id not in photos]
    for_priors = without_photo if len(without_photo) >= len(photos) else list(scenes.values())
    fit_priors(describer, encode_truths(for_priors, labels), fitting.priors)
    if magnifier and any(closeups.values()):
        distil(describer, magnifier, [item for item in closeups.values() if item])

    strangers = _cross_fit(describer, views, fitting)
    fit_heads(describer, [view for pair in views.values() for view in pair], fitting.heads)
    if magnifier:
        kept = [(describer.sight(boxes, (1, 1)).boxes, seen) for boxes, seen in pictures]
        for each in {describer, *strangers.values()}:
            distil_setting(each, magnifier, kept, settings)
    if trials := [
        try_closeups(strangers[key], item, truths[key])
        for key in photos
        if (item := closeups.get(key)) and len(item.things)
    ]:
        fit_closeup_trust(describer, trials, fitting.heads)
    sightings = {key: strangers[key].sight(views[key][0].candidates, sizes[key]) for key in photos}
    return Fitted(describer, lambda key: strangers[key].believe(sightings[key]))


def _new_describer(
    backbone: Backbone, labels: Labels, config: DescriberConfig, seed: int
) -> Describer:
    names = backbone.embed_once(labels.names)
    attributes = backbone.embed_once([f"{text} object" for text in labels.attributes])
    torch.manual_seed(seed)
    describer = Describer(config, labels, names.shape[1]).eval()
    describer.name_texts.copy_(names)
    describer.attribute_texts.copy_(attributes)
    return describer


def _mirrored(truth: Truth) -> Truth:
    boxes = truth.boxes.clone()
    boxes[:, [0, 2]] = 1 - truth.boxes[:, [2, 0]]
    return truth._replace(boxes=boxes)


def _cross_fit(
    describer: Describer, views: Mapping[str, Sequence[View]], fitting: FittingConfig
) -> dict[str, Describer]:
    """For each photo, a describer whose heads were fitted to other photos."""
    strangers: dict[str, Describer] = {}
    for fold in range(min(fitting.folds, len(views))):
        held_out = set(list(views)[fold :: fitting.folds])
        rest = [view for key in views if key not in held_out for view in views[key]]
        fit_heads(stranger := copy.deepcopy(describer), rest, fitting.heads)
        strangers |= dict.fromkeys(held_out, stranger)
    return strangers
