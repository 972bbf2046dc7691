"""Questions that ask what a thing is."""

from reasoning.walk.plan import Filter
from reasoning.walk.readout import Kind
from vqa.data.generator import english
from vqa.data.generator.speaker import PICTURE, Speaker, need
from vqa.data.generator.world import Generated, Stop, Thing

_SHOWN = f"[this|this|it|that|shown|pictured|[|shown|presented|visible] in [the|this] {PICTURE}]"


def which_kind(category: str, many: bool = False) -> str:
    return f"[What|What|Which] [[kind|type|kind|sort] of {category}|{english.category_noun(category, many)}]"


def what_is_called(description: str, is_: str = "is") -> str:
    thing = f"the {description}"
    return f"[What {is_} {thing}|What {is_} {thing}|What is the name of {thing}|[What|How] {is_} {thing} called]"


def named_options(speaker: Speaker, thing: Thing) -> str:
    """ "a cat or a dog", where only the thing is in the scene."""
    other = speaker.absent_name(speaker.usage.members.get(speaker.category(thing), []))
    return " or ".join(map(speaker.a, speaker.shuffled(thing.name, other)))


def _answer(question: str, thing: Thing, stop: Stop) -> Generated:
    return Generated(question, thing.name, Kind.END, ((stop, thing.name),))


def name_in_category(speaker: Speaker) -> Generated:
    thing = speaker.thing()
    category = speaker.category(thing)
    if speaker.chance(0.35):
        opening = f"[Is [this|that|it]|What is [this|that|it],|{which_kind(category)} is {_SHOWN},]"
        return _answer(f"{opening} {named_options(speaker, thing)}", thing, speaker.stop(thing))
    need(len({t.name for t in speaker.named(category)}) == 1)
    stop = speaker.stop(thing, category)
    if category == "person":
        return _answer(f"Who is {_SHOWN}", thing, stop)
    noun = english.category_noun(category)
    called = what_is_called(f"{noun} [|in [the|this] {PICTURE}]")
    asked = f"{which_kind(category)} [is {_SHOWN}|is {_SHOWN}|[do|can] you see]"
    return _answer(f"[{asked}|{asked}|{called}|What [type|kind] is this {noun}]", thing, stop)


def name_by_attribute(speaker: Speaker) -> Generated:
    thing = speaker.thing(lambda t: t.attributes)
    attribute = speaker.pick(thing.attributes)
    category = speaker.category(thing)
    speaker.balance(thing.name, speaker.usage.members.get(category, []))
    rivals = [t for t in speaker.named(category) if t.name != thing.name]
    noun, is_negated = english.category_noun(category), speaker.chance(0.2)
    if speaker.chance(0.35):
        description, fits, filter_ = speaker.describe(thing, noun)
        need(not any(map(fits, rivals)))
        return _answer(what_is_called(description), thing, speaker.stop(thing, category, filter_))
    stop = speaker.stop(thing, category, Filter.LACKS if is_negated else Filter.HAS)
    if is_negated:
        attribute = speaker.pick(speaker.pick(rivals).attributes)
        need(attribute not in thing.attributes)
    fitting = [t for t in rivals if (attribute in t.attributes) != is_negated]
    what = f"Who [||in the {PICTURE}]" if category == "person" else which_kind(category)
    question = f"{what} [is|is|is|looks] {'not' * is_negated} {speaker.predicate(attribute)}"
    if speaker.chance(0.2):
        other = speaker.pick([t for t in rivals if all(t.name != f.name for f in fitting)])
        first, second = map(english.literal, speaker.shuffled(thing.name, other.name))
        return _answer(f"{question}, the {first} or the {second}", thing, stop)
    need(not fitting)
    return _answer(question, thing, stop)


def main_subject(speaker: Speaker) -> Generated:
    """ "What is this?" asks for the most prominent thing."""
    need(speaker.things)
    usual = speaker.usage.salience
    thing = max(
        speaker.things, key=lambda t: t.area * usual.get(t.name, 0) ** 2 * (1 - abs(t.x - 0.5))
    )
    need(thing.area > 0.15 and thing.name not in speaker.ontology.minor)
    question = (
        f"[What is [this|that|it]|What [is|'s] [|shown] in [the|this] {PICTURE}|What do you see"
        f"|What is this a [picture|photo] of|What is the main [object|subject] [|in the {PICTURE}]]"
    )
    return _answer(question, thing, speaker.stop(thing))
