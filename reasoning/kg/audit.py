"""How plausible each stored triple is to a model that never saw it.

A model has learned its training triples, the wrong ones too, so it cannot judge them itself.
"""

import logging
from dataclasses import replace

import numpy as np

from reasoning.embedding.fitting import fit_embedding, new_model
from reasoning.kg.classification import fit_classifier, plausibility
from reasoning.kg.stored import Trained

log = logging.getLogger(__name__)
_FOLDS = 4
_BRIEFER = 3  # so that all folds together take as long as the training did


def audit(trained: Trained) -> tuple[np.ndarray, np.ndarray]:
    """Triples and their log-odds. One with a name that occurs nowhere else cannot be judged."""
    model, dataset, _, classifier = trained
    config = replace(model.config, epochs=-(-model.config.epochs // _BRIEFER))
    stored = dataset.known.distinct()
    stored = stored[stored[:, 1] < model.num_relations]
    is_trained = dataset.trained.contains(stored)
    triples = [stored[~is_trained]]
    odds = [plausibility(model, dataset.trained, classifier, triples[0])]

    stored = np.random.default_rng(0).permutation(stored[is_trained])
    for fold in range(_FOLDS if len(stored) >= _FOLDS else 0):
        log.info("training without part %d of %d, to judge that part", fold + 1, _FOLDS)
        judged, rest = stored[fold::_FOLDS], np.delete(stored, np.s_[fold::_FOLDS], axis=0)
        is_met = np.isin(judged[:, ::2], rest[:, ::2]).all(axis=1)
        triples.append(judged[is_met & np.isin(judged[:, 1], rest[:, 1])])
        part = dataset.with_train(rest, {"judged": judged})
        stranger = new_model(config, part.graph, model.device)
        fit_embedding(stranger, part.trained)
        odds.append(
            plausibility(stranger, part.trained, fit_classifier(stranger, part), triples[-1])
        )
    return np.concatenate(triples), np.concatenate(odds)
