"""The published walker (Hildebrandt et al. 2020; Koner et al. 2021), built from the same parts.

An open query is answered by the label where one walk ends. A yes/no query takes a walk, returns to
the hub with its memory, takes another, and then decides. A classifier tells the two apart.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from reasoning.walk.config import WalkerConfig
from reasoning.walk.environment import Arenas, Move
from reasoning.walk.gat import ContextGat
from reasoning.walk.history import HistoryPolicy, HistoryStepper
from reasoning.walk.query import Queries, QueryReader, label_encoder
from reasoning.walk.readout import FIRST_LABEL, NO, YES
from reasoning.walk.rollouts import Chooser, Exits, Options, Walkers, take, walk


class Episodes(NamedTuple):
    walkers: Walkers
    outcomes: Tensor  # [walkers]


class Rollouts(NamedTuple):
    episodes: list[Episodes]  # of the open queries, then of the yes/no ones, where there are any
    is_yes_no: Tensor  # [graphs] logits


class RecurrentPolicy(nn.Module):
    def __init__(
        self,
        config: WalkerConfig,
        text_width: int,
        node_features: int,
        match_features: int,
    ) -> None:
        super().__init__()
        width, embedding, self.config = config.width, config.gat_width, config
        self.reader = QueryReader(text_width, width, config.reader_layers, steps=0)
        self.label = label_encoder(text_width, width)
        self.gat = ContextGat(config, node_features, match_features)
        self.edge = nn.Linear(width, len(Move) * embedding)
        self.history = HistoryPolicy(embedding, embedding, width, config.history_width)
        self.is_yes_no = nn.Linear(width, 1)
        self.verdict = nn.Linear(2 * embedding, 2)

    def forward(
        self,
        arenas: Arenas,
        queries: Queries,
        choose: Chooser,
        rollouts: int = 1,
        is_yes_no: Tensor | None = None,  # [graphs]; by default as classified
    ) -> Rollouts:
        reading, labels = self.reader(queries), self.label(queries.label_vectors)
        nodes = self.gat(arenas, queries, reading, labels)
        by_move = self.edge(labels).view(len(labels) * len(Move), -1)
        rows = queries.label_rows.flatten()[arenas.label] * len(Move) + arenas.move
        edges = by_move.index_select(0, nn.functional.pad(rows, (0, 1), value=Move.STAY))
        stepper = HistoryStepper(self.history, nodes.to(edges.dtype), edges, reading.summary)
        logits = self.is_yes_no(reading.summary)[:, 0].float()
        is_yes_no = logits > 0 if is_yes_no is None else is_yes_no

        exits, episodes = Exits.of(arenas), []
        for decides in (False, True):
            query = (is_yes_no == decides).nonzero()[:, 0].repeat_interleave(rollouts)
            if not len(query):
                continue
            walkers = stepper.start(query, arenas.hub[query])
            walkers = walk(walkers, exits, stepper, choose, self.config.steps)
            if decides:
                walkers = walkers._replace(position=arenas.hub[walkers.query])
                walkers = walk(walkers, exits, stepper, choose, self.config.steps)
                walkers = self._decide(walkers, stepper, choose)
                episodes.append(Episodes(walkers, walkers.actions[:, -1]))
            else:
                label = arenas.top_label[walkers.position] % queries.label_rows.shape[1]
                episodes.append(Episodes(walkers, FIRST_LABEL + label))
        return Rollouts(episodes, logits)

    def _decide(self, walkers: Walkers, stepper: HistoryStepper, choose: Chooser) -> Walkers:
        """One more action, which is the outcome NO or YES."""
        walker = torch.arange(len(walkers.query), device=walkers.query.device).repeat_interleave(2)
        verdicts = walker.new_tensor([NO, YES]).repeat(len(walkers.query))
        options = Options(walker, verdicts, walkers.position[walker])
        return take(walkers, options, self.verdict(stepper.intent(walkers)).flatten(), choose)
