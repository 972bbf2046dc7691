"""A question's candidate answers, and the numbers by which the reranker weighs each."""

import math
import re
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz

from reasoning.walk.readout import Kind
from scene_graph.opinion import Opinion
from vqa.agent.agent import Agent
from vqa.agent.case import Case
from vqa.agent.reading import TextWalk, text_walks
from vqa.agent.walker import Candidate, Ranking
from vqa.text.intents import asks_about_text
from vqa.text.matching import Match
from vqa.text.words import split_words, stems

WALKED_ANSWERS = 30
FEATURES, CONTEXT = 44, 19
YES_NO = ("yes", "no")
_NOTHING = ("none", "nothing", "no one", "nobody", "neither", "nowhere")
_LEAST_WALKED, _LEAST_BELIEVED = 1e-4, 1e-5
_UNRELATED = 0.35  # unrelated words are about this similar, or less
_NEARLY = 0.75
_SILENT = Opinion({}, {})


class Option(NamedTuple):
    """A candidate answer, with each side's chance for it."""

    candidate: Candidate
    walked: float  # given that the walks found what the question takes for granted
    believed: float  # by the VLM
    read: TextWalk | None = None


class Features(NamedTuple):
    options: np.ndarray  # [options, FEATURES]; the first two are each side's log-chance
    context: np.ndarray  # [CONTEXT]
    question: str


def gather_options(agent: Agent, case: Case, ranking: Ranking) -> list[Option]:
    """The walk's best answers, the VLM's, and what was read. Each is there once."""
    opinion, found = case.opinion or _SILENT, max(ranking.found, 1e-12)
    options = {
        (text := answer.text.lower()): Option(
            answer._replace(text=text), min(answer.chance / found, 1), opinion.chance(text)
        )
        for answer in reversed(ranking.answers)
    }
    options = dict(reversed(options.items()))
    for text in (*opinion.answers, *YES_NO * (opinion.best in YES_NO)):
        kind = Kind.HOLDS if text in YES_NO else Kind.COUNT if text.isdecimal() else Kind.END
        options.setdefault(text, Option(Candidate(text, 0, kind, None), 0, opinion.chance(text)))
    walks = sorted(text_walks(case, agent.matcher), key=lambda walk: -walk.on_subject)
    for walk in walks:
        text = walk.text.text.lower()
        option = options.get(
            text, Option(Candidate(text, 0, Kind.END, None), 0, opinion.chance(text))
        )
        if option.read is None and text not in YES_NO:
            options[text] = option._replace(read=walk)
    # A reading with a wrong letter, or with more or less to it, still shows where an answer stands.
    for text in opinion.answers if walks else ():
        likeness, nearest = max(
            ((_likeness(text, w.text.text), w) for w in walks), key=lambda pair: pair[0]
        )
        if options[text].read is None and likeness >= _NEARLY:
            options[text] = options[text]._replace(read=nearest)
    return list(options.values())


def _likeness(answer: str, reading: str) -> float:
    """From 0 to 1, whatever the spaces and the case."""
    said, read = ("".join(split_words(text)) for text in (answer, reading))
    if said.isdecimal() or len(said) < 4:
        return float(said in re.findall(r"\d+|[^\W\d_]+", reading.lower()))
    is_part = said in read or (len(read) >= 4 and read in said)
    return max(fuzz.ratio(said, read) / 100, _NEARLY * is_part)


def describe_options(agent: Agent, case: Case, ranking: Ranking, options: list[Option]) -> Features:
    texts = [option.candidate.text for option in options]
    vectors = agent.encoder.embed(texts).cpu().numpy()
    chances = np.array([option[1:3] for option in options], dtype=np.float32)
    likeness = ((vectors @ vectors.T - _UNRELATED) / (1 - _UNRELATED)).clip(0)
    np.fill_diagonal(likeness, 0)
    columns = [
        np.log(chances + np.array([_LEAST_WALKED, _LEAST_BELIEVED])) / 5,
        chances,
        (chances == chances.max(axis=0)) & (chances > 0),
        chances > 0,
        likeness @ chances,
        likeness**4 @ chances,
        _agreement(agent, case.opinion or _SILENT, texts),
        _wording(agent, case, texts),
        _numbers(texts, chances),
        _text(case, options),
    ]
    return Features(
        np.concatenate(columns, axis=1, dtype=np.float32),
        _context(case, ranking, options, chances),
        " ".join(case.words),
    )


def _agreement(agent: Agent, opinion: Opinion, texts: list[str]) -> np.ndarray:
    """The VLM's chance for each in other words: the same, a wider, a narrower or a shared one."""
    rows = np.zeros((len(texts), 5))
    for said, chance in opinion.answers.items():
        for row, text in zip(rows, texts, strict=True):
            row[0] += text == said
            match = agent.matcher.phrases(text).get(stems(said))
            converse = agent.matcher.phrases(said).get(stems(text))
            if text != said and (match or converse):
                is_narrower = match in (Match.CATEGORY, Match.BROADER)
                is_wider = converse in (Match.CATEGORY, Match.BROADER)
                row[1 if match == Match.STEM else 2 if is_narrower else 3 if is_wider else 4] += (
                    chance
                )
    return rows


def _wording(agent: Agent, case: Case, texts: list[str]) -> np.ndarray:
    """How each stands to the question, and how usual a label it is."""
    spans, ontology, arena = agent.matcher.spans(case.words), agent.ontology, case.facts.arena
    sentence, is_choice = f" {' '.join(case.words)} ", "or" in case.words
    nodes, names = arena.naming
    sureness = np.zeros(len(arena.labels))
    np.maximum.at(
        sureness, names, arena.naming_share * arena.presence[nodes] * arena.is_entity[nodes]
    )
    detected = {arena.labels[name]: sureness[name] for name in np.flatnonzero(sureness)}
    rows = []
    for text in texts:
        phrases = agent.matcher.phrases(text)
        matches = {phrases[said] for said in spans.keys() & phrases.keys()}
        is_spelled = f" {text} " in sentence
        rows.append(
            [
                is_spelled and is_choice,
                is_spelled and not is_choice,
                Match.STEM in matches,
                Match.CATEGORY in matches or any(stems(k) in spans for k in ontology.kinds(text)),
                math.log1p(ontology.counts.get(text, 0)) / 5,
                text in ontology.attribute_kinds,
                min(text.count(" "), 3),
                math.log(detected.get(text, 0) + 1e-3) / 5,
                text == "yes",
                text == "no",
                text in _NOTHING,
            ]
        )
    return np.array(rows)


def _numbers(texts: list[str], chances: np.ndarray) -> np.ndarray:
    """Whether each is a count, its size, and how far it lies from each side's mean count."""
    is_count = np.array([text.isdecimal() and len(text) < 3 for text in texts])
    sizes = np.log1p([int(text) if fits else 0 for text, fits in zip(texts, is_count, strict=True)])
    weights = chances * is_count[:, None]
    gaps = sizes[:, None] - sizes @ weights / (weights.sum(axis=0) + 1e-6)
    return np.column_stack([is_count, sizes, abs(gaps)]) * is_count[:, None]


def _text(case: Case, options: list[Option]) -> np.ndarray:
    rows, said = np.zeros((len(options), 12)), (case.opinion or _SILENT).answers
    walks = [option.read for option in options if option.read]
    if not walks:
        return rows
    heights = {w.text: (w.text.box[3] - w.text.box[1]) / max(w.text.lines, 1) for w in walks}
    best_carried = max(walk.on_subject for walk in walks) + 1e-3
    asks_number = not {"number", "year", "price", "limit", "date", "cost"}.isdisjoint(case.words)
    for row, (candidate, _, _, walk) in zip(rows, options, strict=True):
        if walk:
            text, piece = candidate.text, walk.text
            digits = sum(map(str.isdecimal, text)) / len(text)
            is_part = any(
                text != w.text.text.lower() and text in w.text.text.lower() for w in walks
            )
            row[:] = [
                1,
                text != piece.text.lower(),
                math.log(1.001 - piece.confidence) / -5,
                heights[piece] / (max(heights.values()) + 1e-6),
                piece.lines < 1,
                is_part,
                walk.on_subject / best_carried,
                digits * asks_number,
                digits if not asks_number else 1 - digits,
                len(text) < 3 or not text.isascii(),
                max((fuzz.ratio(text, other) / 100 for other in said), default=0) ** 2,
                math.log(len(walks)) / 3,
            ]
    return rows


def _context(
    case: Case, ranking: Ranking, options: list[Option], chances: np.ndarray
) -> np.ndarray:
    bests = [options[row].candidate for row in chances.argmax(axis=0)]
    tops = chances.max(axis=0)
    detected = [premise.detected for premise in case.premises] or [1]
    families = [best.kind.family == family for best in bests for family in range(3)]
    return np.array(
        [
            *tops,
            *np.log(1.001 - tops.clip(max=1)) / 5,
            *np.log(chances[chances.argmax(axis=0), [1, 0]] + 1e-3) / 5,
            *families,
            ranking.found,
            math.log(ranking.found + 1e-3) / 5,
            math.log(min(detected) + 1e-3) / 5,
            math.log(len(case.words)) - 2,
            "or" in case.words,
            bool(case.texts),
            asks_about_text(case.words),
        ],
        dtype=np.float32,
    )
