"""Questions about whether things are there, and how many."""

from collections.abc import Callable

from reasoning.walk.plan import Filter
from reasoning.walk.readout import MAX_COUNT, Kind
from vqa.data.generator import english
from vqa.data.generator.speaker import PICTURE, Speaker, need
from vqa.data.generator.world import Generated, Thing, Walk, yes_no

HERE = f"[||in [the|this] {PICTURE}|in [the|this] {PICTURE}|[here|there|visible]]"


def any_of(speaker: Speaker, names: list[str], joiner: str = "", before: str = "") -> str:
    """ "Is there a cat or a dog", in one of its wordings."""
    lead = {"or": "[||either]", "and": "[both|both|]", "": ""}[joiner]
    if speaker.chance(0.55):
        nouns = [english.literal(n if speaker.number(n) else english.plural(n)) for n in names]
        verb = "Is there" if speaker.number(names[0]) == "mass" else "Are there"
        some = "" if joiner == "and" else "[any|any|]"
        nouns[0] = f"{some} {before} {nouns[0]}"
    else:
        verb = (
            "Are there" if joiner == "and" or speaker.number(names[0]) == "plural" else "Is there"
        )
        first = f"[{speaker.a(names[0], before)}|{speaker.a(names[0], before)}|any {before} {english.literal(names[0])}]"
        nouns = [first, *(speaker.a(name) for name in names[1:])]
    opening = f"[{verb}|{verb}|{verb}|Do you see|[Do you see|Can you see|Does the {PICTURE} [show|contain]]]"
    return f"{opening} {lead} {f' {joiner} '.join(nouns)}"


def _walk_to(
    speaker: Speaker, name: str, found: list[Thing], filter_: Filter = Filter.NONE
) -> Walk:
    return (speaker.stop(found[0] if len(found) == 1 else None, name, filter_),)


def _name(speaker: Speaker, is_present: bool) -> str:
    if not is_present:
        return speaker.absent_name()
    thing = speaker.thing()
    return speaker.category(thing) if speaker.chance(0.06) else thing.name


def exists(speaker: Speaker) -> Generated:
    is_true = speaker.chance(0.5)
    name = _name(speaker, is_true)
    question = f"{any_of(speaker, [name])} {HERE}"
    if speaker.chance(0.12):
        question = (
            f"[Is [this|that|it] {speaker.a(name)}|Is any {english.literal(name)} [visible|shown]]"
        )
    return Generated(
        question, yes_no(is_true), Kind.HOLDS, (_walk_to(speaker, name, speaker.named(name)),)
    )


def two_exist(speaker: Speaker) -> Generated:
    is_both, is_true = speaker.chance(0.4), speaker.chance(0.5)
    truths = (
        (is_true, is_true)
        if is_both == is_true
        else speaker.shuffled(is_true, speaker.chance(0.75) != is_true)
    )
    names = [_name(speaker, truth) for truth in truths]
    need(names[0] != names[1])
    question = f"{any_of(speaker, names, 'and' if is_both else 'or')} {HERE}"
    walks = tuple(_walk_to(speaker, name, speaker.named(name)) for name in names)
    return Generated(question, yes_no(is_true), Kind.BOTH if is_both else Kind.EITHER, walks)


def _condition(
    speaker: Speaker, thing: Thing, is_true: bool
) -> tuple[str, bool, Callable[[Thing], bool]]:
    """An attribute, whether it is negated, and the test that the thing then passes or fails."""
    own = speaker.pick(thing.attributes)
    other, is_negated = speaker.other_attribute(thing, own), speaker.chance(0.3)
    attribute = own if is_true != is_negated else other
    return attribute, is_negated, lambda t: (attribute in t.attributes) != is_negated


def exists_with_attribute(speaker: Speaker) -> Generated:
    thing, is_true = speaker.thing(lambda t: t.attributes), speaker.chance(0.5)
    attribute, is_negated, fits = _condition(speaker, thing, is_true)
    names = [speaker.absent_name() if not is_true and speaker.chance(0.15) else thing.name]
    if speaker.chance(0.3):
        names = list(speaker.shuffled(names[0], _name(speaker, speaker.chance(0.2))))
        need(len(set(names)) == 2)
    found = [[t for t in speaker.named(name) if fits(t)] for name in names]
    need(any(found) == is_true)
    joiner = "or" if len(names) == 2 else ""
    if is_negated or speaker.chance(0.5):
        clause = f"that [is|are] {'not' * is_negated} {speaker.predicate(attribute)}"
        question = f"{any_of(speaker, names, joiner)} [{HERE} {clause}|{clause}]"
    else:
        question = f"{any_of(speaker, names, joiner, english.adjective(attribute))} {HERE}"
    kind = Kind.EITHER if joiner else Kind.HOLDS
    filter_ = Filter.LACKS if is_negated else Filter.HAS
    walks = tuple(_walk_to(speaker, *pair, filter_) for pair in zip(names, found, strict=True))
    return Generated(question, yes_no(is_true), kind, walks)


def count_everything(speaker: Speaker) -> Generated:
    need(len(speaker.things) <= MAX_COUNT)
    question = f"How many [objects|things|items] [are there {HERE}|are in [the|this] {PICTURE}|[can|do] you see {HERE}]"
    return Generated(question, str(len(speaker.things)), Kind.COUNT, ((speaker.stop(None),),))


def count(speaker: Speaker) -> Generated:
    thing = speaker.thing(lambda t: not speaker.number(t.name))
    noun = speaker.absent_name() if speaker.chance(0.06) else thing.name
    if speaker.chance(0.2):
        noun = speaker.category(thing)
    things = speaker.named(noun)
    need(not speaker.number(noun) and not any(speaker.number(t.name) for t in things))
    need(len(things) != 1 or speaker.chance(0.25))
    nouns = english.literal(english.plural(noun))
    there = f"[are there {HERE}|are in [the|this] {PICTURE}|[can|do] you see {HERE}||are [visible|shown]]"
    place = HERE
    walk: Walk = (speaker.stop(None, noun),)
    if speaker.chance(0.15):
        attribute = speaker.pick(thing.attributes)
        things = [t for t in things if attribute in t.attributes]
        nouns = f"{english.adjective(attribute)} {nouns}"
        walk = (speaker.stop(None, noun, Filter.HAS),)
    elif speaker.chance(0.2):
        link = speaker.link(thing, 0.15)
        need(link.outgoing)
        other = speaker.refer(link.other, 0, avoid=thing)
        things = [t for t in things if link in t.links]
        place = f"{english.preposition(link.relation)} {other.text}"
        there, walk = f"are [there|] {place}", other.walk + walk
    need(len(things) <= MAX_COUNT)
    question = f"[How many {nouns} {there}|How many {nouns} {there}|[What is the number of|Count the] {nouns} {place}]"
    return Generated(question, str(len(things)), Kind.COUNT, (walk,))
