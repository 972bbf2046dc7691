"""Questions that compare things: same, different, in common."""

import math

from reasoning.walk.plan import Filter
from reasoning.walk.readout import Kind
from vqa.agent.facts import COMPARABLE
from vqa.data.generator import english
from vqa.data.generator.naming import what_is_called, which_kind
from vqa.data.generator.speaker import Speaker, need
from vqa.data.generator.world import ANYWHERE, Generated, Stop, Thing, yes_no
from vqa.text.ontology import GENDERS
from vqa.text.words import stems

_AGES = (("baby", "toddler"), ("boy", "girl", "child", "kid"), ("man", "woman", "lady", "guy"))


def _pair(speaker: Speaker, is_same: bool) -> tuple[Thing, Thing, str]:
    """Two differently named things, each with one attribute of the same kind."""
    kind = speaker.pick(["color", "color", "material", "material", "shape"])
    first = speaker.thing(lambda t: len(speaker.of_kind(t, kind)) == 1)
    second = speaker.thing(
        lambda t: (
            t.name != first.name
            and len(speaker.of_kind(t, kind)) == 1
            and (speaker.of_kind(t, kind) == speaker.of_kind(first, kind)) == is_same
        )
    )
    return first, second, kind


def same_attribute(speaker: Speaker) -> Generated:
    first, second, kind = _pair(speaker, True)
    is_same = speaker.chance(0.5)
    value = speaker.of_kind(first, kind)
    unlike = speaker.thing(
        lambda t: len(speaker.of_kind(t, kind)) == 1 and speaker.of_kind(t, kind) != value
    )
    things = speaker.shuffled(first, second if is_same else unlike)
    x, y = (speaker.refer(thing, int(speaker.chance(0.3)), kind, thing) for thing in things)
    asks_same = speaker.chance(0.65)
    like, as_ = ("the same", "as") if asks_same else ("[a|] different", "[than|from]")
    made = "made of" if kind == "material" else ""
    question = speaker.pick(
        [
            f"Do [||both] {x.text} and {y.text} have {like} {kind}",
            f"Are [||both] {x.text} and {y.text} {made} {like} {kind}",
            f"{x.does} {x.text} have {like} {kind} {as_} {y.text}",
            f"{x.is_} {x.text} {made} {like} {kind} {as_} {y.text}",
            f"Is the {kind} of {x.text} {like} {as_} [|that of|the {kind} of] {y.text}",
            f"{x.is_} {x.text} {like} in {kind} {as_} {y.text}",
        ]
    )
    walks = tuple(
        (*r.walk, speaker.of_kind(t, kind)[0]) for r, t in zip((x, y), things, strict=True)
    )
    return Generated(
        question, yes_no(is_same == asks_same), Kind.SAME if asks_same else Kind.DIFFERENT, walks
    )


def in_common(speaker: Speaker) -> Generated:
    first, second, kind = _pair(speaker, True)
    shared = {speaker.kind(a) for a in first.attributes if a in second.attributes}
    need(len(shared.intersection(COMPARABLE)) == 1)
    x, y = (speaker.refer(thing, 0, kind, thing) for thing in (first, second))
    both = f"[|both] {x.text} and {y.text}"
    question = f"[What do {both} have in common|What is common to {both}|What do {both} share]"
    return Generated(
        question, kind, Kind.EDGE, ((*x.walk, speaker.of_kind(first, kind)[0], *y.walk),)
    )


def name_by_likeness(speaker: Speaker) -> Generated:
    anchor, asked, kind = _pair(speaker, True)
    value = speaker.of_kind(anchor, kind)[0]
    rivals, what, noun, category = speaker.things, "What", "[object|thing]", ""
    if speaker.chance(0.75):
        category = speaker.category(asked)
        rivals, what, noun = (
            speaker.named(category),
            which_kind(category),
            english.category_noun(category),
        )
    need({t.name for t in rivals if value in t.attributes and t is not anchor} == {asked.name})
    x = speaker.refer(anchor, 0, kind, asked)
    likeness = f"[has|is {'made of' if kind == 'material' else ''}] the same {kind} as {x.text}"
    question = f"[{what} {likeness}|{what_is_called(f'{noun} that {likeness}')}]"
    return Generated(
        question,
        asked.name,
        Kind.END,
        ((*x.walk, value, speaker.stop(asked, category), asked.name),),
    )


def all_alike(speaker: Speaker) -> Generated:
    """Whether the animals are of one species, or the people of one gender."""
    is_animals = speaker.chance(0.7)
    things = speaker.named("animal" if is_animals else "person")
    values = {stems(t.name) if is_animals else GENDERS.get(t.name) for t in things}
    need(len(things) > 1 and None not in values)
    is_same, asks_same = len(values) == 1, speaker.chance(0.55)
    need(not is_same or speaker.chance(0.15 if is_animals else 0.8))
    group, trait = ("animals", "[species|type|kind]") if is_animals else ("people", "gender")
    subject = f"[the|these|all the|all these|the two|both the|both these] {group}"
    like = f"the same {trait}" if asks_same else f"different [{trait}|{trait}s]"
    question = f"[Are {subject} [||all] [of|of|] {like}|Do {subject} have {like}]"
    kind = Kind.SAME if asks_same else Kind.DIFFERENT
    shared = things[0].name if is_animals else GENDERS[things[0].name]
    walk = (
        speaker.stop(None, "animal" if is_animals else "person"),
        shared if is_same else ANYWHERE,
    )
    return Generated(question, yes_no(is_same == asks_same), kind, (walk, walk))


def _age(_: Speaker, thing: Thing) -> float | None:
    return next((rank for rank, names in enumerate(_AGES) if thing.name in names), None)


def _health(speaker: Speaker, thing: Thing) -> float | None:
    categories = set(speaker.ontology.categories.get(thing.name, ()))
    return (
        1
        if categories & {"fruit", "vegetable"}
        else 0
        if categories & {"dessert", "fast food"}
        else None
    )


def _size(_: Speaker, thing: Thing) -> float:
    return math.log(thing.area + 1e-6, 3)


def which_is_more(speaker: Speaker) -> Generated:
    what, measure, less, more = speaker.pick(
        [
            ("Who", _age, "younger", "older"),
            ("Which", _health, "less healthy", "[healthier|more healthy]"),
            ("[Which|What]", _size, "smaller", "[larger|bigger]"),
        ]
    )
    need(measure is not _size or speaker.chance(0.05))  # it fits every scene, the others few
    ranks = {t: rank for t in speaker.things if (rank := measure(speaker, t)) is not None}
    low = speaker.thing(lambda t: t in ranks)
    high = speaker.thing(lambda t: t in ranks and ranks[t] >= ranks[low] + 1)
    need(measure is not _size or len(speaker.named(low.name) + speaker.named(high.name)) == 2)
    comparative, thing = speaker.pick([(less, low), (more, high)])
    first, second = map(english.literal, speaker.shuffled(low.name, high.name))
    question = f"{what} [is|is|looks|seems to be] {comparative}, the {first} or the {second}"
    if measure is _size:
        mismatches = tuple(t.node for t in speaker.things if t not in (low, high))
        stop = Stop(thing.node, mismatches, Filter.SMALLEST if thing is low else Filter.LARGEST)
    else:
        stop = Stop(thing.node, tuple(t.node for t in ranks if ranks[t] != ranks[thing]))
        need(len(speaker.named(thing.name)) == 1)
    return Generated(question, thing.name, Kind.END, ((stop, thing.name),))
