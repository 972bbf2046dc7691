"""Making a describer from true graphs and the photos of some of them."""

import copy
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from PIL import ImageOps
from tqdm import tqdm

from reasoning.graph import Graph
from reasoning.training.loop import LoopConfig
from scene_graph.describer import Describer, DescriberConfig, Labels, Sighting
from scene_graph.detector import OwlDetector
from scene_graph.fit_heads import View, fit_heads
from scene_graph.fit_priors import encode_truths, fit_priors
from scene_graph.photo import load_photo
from scene_graph.scene import WHOLE_SCENE, attributes_and_relations, count_objects

_MOST_ATTRIBUTES, _MOST_RELATIONS = 600, 250  # the rest are too rare to learn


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


def fit_describer(
    scenes: Mapping[str, Graph],
    photos: Mapping[str, Path],
    labels: Labels,
    config: DescriberConfig,
    fitting: FittingConfig,
    device: torch.device,
) -> tuple[Describer, dict[str, Sighting]]:
    """The describer, and each photo as seen by heads that were not fitted to it.

    An agent trained on those sightings meets as many mistakes as it will on new photos.
    """
    detector = OwlDetector(config.detector, config.input_side, device)
    name_texts = detector.embed(labels.names)
    torch.manual_seed(fitting.priors.seed)
    describer = Describer(config, labels, name_texts.shape[1]).eval()
    describer.name_texts.copy_(name_texts)
    describer.attribute_texts.copy_(
        detector.embed([f"{text} object" for text in labels.attributes])
    )

    views, sizes = {}, {}
    truths = encode_truths([scenes[image_id] for image_id in photos], labels)
    for image_id, truth in zip(tqdm(photos, "detecting", disable=None), truths, strict=True):
        photo = load_photo(photos[image_id])
        flipped = truth.boxes.clone()
        flipped[:, [0, 2]] = 1 - truth.boxes[:, [2, 0]]
        sizes[image_id] = photo.size
        views[image_id] = (
            View(detector.detect(photo.image), truth),
            View(detector.detect(ImageOps.mirror(photo.image)), truth._replace(boxes=flipped)),
        )

    without_photo = [scene for image_id, scene in scenes.items() if image_id not in photos]
    for_priors = without_photo if len(without_photo) >= len(photos) else list(scenes.values())
    fit_priors(describer, encode_truths(for_priors, labels), fitting.priors)

    sightings = {}
    for fold in range(min(fitting.folds, len(photos))):
        held_out = list(photos)[fold :: fitting.folds]
        rest = [view for image_id in photos if image_id not in held_out for view in views[image_id]]
        fit_heads(stranger := copy.deepcopy(describer), rest, fitting.heads)
        for image_id in held_out:
            sightings[image_id] = stranger.look(views[image_id][0].candidates, sizes[image_id])
    fit_heads(describer, [view for pair in views.values() for view in pair], fitting.heads)
    return describer, sightings
