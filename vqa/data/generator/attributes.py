"""Questions about a thing's attributes and position."""

from collections.abc import Callable

from reasoning.walk.readout import Kind
from vqa.data.generator import english
from vqa.data.generator.speaker import PICTURE, Reference, Speaker, need
from vqa.data.generator.world import ANYWHERE, Generated, Thing, Walk, yes_no

# {x} is the thing. One template for each kind of attribute that can be asked for.
_ASKING = {
    "color": "[[What|What|Which] color {is_} {x}|What is the color of {x}|What color {is_} {x}"
    "|[What|Which] color {does} {x} have|{x} {is_} [what|of which] color|{x} has [what|which] color"
    "|[What|Which] color do you think [{x} {is_}|{is_} {x}]|What [do you think is|'s] the color of {x}"
    "|Of [what|which] color {is_} {x}|What colour {is_} {x}]",
    "material": "[What [{is_}|{is_}|'s] {x} made [of|of|from]|[What|Which] material {is_} {x} [made of|]"
    "|[What|Which] [|kind of|type of] material [makes up|was used to make|is used to make] {x}"
    "|What makes up {x}|{x} {is_} made of [what|which material]|What is the material of {x}]",
    "shape": "[[What|Which] shape {is_} {x}|What [is|'s] the shape of {x}|{x} has [what|which] shape"
    "|[What|Which] shape {does} {x} have]",
    "activity": "[What [{is_}|{is_}|'s] {x} doing|{x} {is_} doing what|What do you think {x} {is_} doing]",
    "size": "[How [big|large] {is_} {x}|[What|Which] size {is_} {x}|What is the size of {x}]",
    "height": "[How tall {is_} {x}|What is the height of {x}]",
    "length": "[How long {is_} {x}|What [is the length of|length {is_}] {x}]",
    "age": "How old {is_} {x}",
    "cleanliness": "How [clean|dirty] {is_} {x}",
    "thickness": "How thick {is_} {x}",
    "width": "[How wide {is_} {x}|What is the width of {x}]",
    "depth": "How deep {is_} {x}",
    "hardness": "How hard {is_} {x}",
    "weight": "How heavy {is_} {x}",
    "tone": "[What|Which] tone [{is_} {x}|{does} {x} have]",
    "pattern": "[[What|Which] pattern [{is_}|is on] {x}|What is the pattern of {x}]",
    "state": "How {is_} {x} [today|]",
    "company": "[Which|What] [company|brand] [made {x}|{is_} {x} from]",
    "flavor": "[What|Which] flavor {is_} {x}",
    "gender": "[What|Which] [gender {is_}|is the gender of] {x}",
    "face expression": "[How {does} {x} [feel|look]|What is the [facial|] expression of {x}]",
    "sport": "[What|Which] [sport {is_} {x} for|kind of {name} is [this|it]]",
}


def attribute_of(speaker: Speaker) -> tuple[Thing, str]:
    """Colours are most of all attributes, so some draws leave them out."""
    skipped = "color" if speaker.chance(0.5) else None
    thing = speaker.thing(lambda t: any(speaker.kind(a) != skipped for a in t.attributes))
    return thing, speaker.pick([a for a in thing.attributes if speaker.kind(a) != skipped])


def _ask(template: str, x: Reference, name: str = "") -> str:
    return template.format(x=x.text, is_=x.is_, does=x.does, name=english.literal(name))


def query_attribute(speaker: Speaker) -> Generated:
    thing, attribute = attribute_of(speaker)
    return ask_attribute(speaker, thing, attribute, lambda kind: speaker.refer(thing, 2, kind))


def ask_attribute(
    speaker: Speaker, thing: Thing, attribute: str, refer: Callable[[str], Reference]
) -> Generated:
    """`refer(kind)` names the thing without giving away attributes of that kind."""
    kind = speaker.pick(speaker.ontology.kinds(attribute))
    need(kind in _ASKING and len(speaker.of_kind(thing, kind)) == 1)
    speaker.balance(attribute, speaker.usage.attributes.get((thing.name, kind), []))
    x = refer(kind)
    return Generated(
        _ask(_ASKING[kind], x, thing.name), attribute, Kind.END, ((*x.walk, attribute),)
    )


def choose_attribute(speaker: Speaker) -> Generated:
    thing, attribute = attribute_of(speaker)
    kind = speaker.kind(attribute)
    x = speaker.refer(thing, 1, kind)
    options = speaker.shuffled(attribute, speaker.other_attribute(thing, attribute))
    either = " or ".join(map(english.literal, options))
    if kind in _ASKING and speaker.chance(0.35):
        question = f"{_ask(_ASKING[kind], x, thing.name)}, {either}"
    elif kind == "material":
        question = f"{x.is_} {x.text} [made of|made of|] {either}"
    else:
        question = _claim(x, either, kind)
    return Generated(question, attribute, Kind.END, ((*x.walk, attribute),))


def _claim(x: Reference, predicate: str, kind: str = "") -> str:
    forms = [f"{x.is_} {x.text} {predicate}"] * 4 + [
        f"{x.does} {x.text} [look|look|seem to be|appear to be|seem] {predicate}",
        f"[Do you think|Would you say] {x.text} {x.is_} {predicate}",
    ]
    if kind in ("color", "shape", "size"):
        forms += [
            f"{x.does} {x.text} have [a|] {predicate} {kind}",
            f"{x.is_} {x.text} {predicate} in {kind}",
        ]
    return f"[{'|'.join(forms)}]"


def _stated(
    speaker: Speaker, thing: Thing, attribute: str, is_true: bool
) -> tuple[str, str | None]:
    """An attribute to claim, and the end of the walk that bears it out."""
    other = (
        speaker.other_attribute(thing, attribute) if speaker.kind(attribute) or not is_true else ""
    )
    return (attribute, attribute) if is_true else (other, ANYWHERE)


def verify_attribute(speaker: Speaker) -> Generated:
    thing, attribute = attribute_of(speaker)
    kind, is_true = speaker.kind(attribute), speaker.chance(0.5)
    if not kind and not is_true:  # "parked" has no opposite: borrow one such from a namesake
        attribute = speaker.pick(speaker.usage.attributes.get((thing.name, ""), []))
        need(attribute not in thing.attributes)
        claimed, end = attribute, ANYWHERE
    else:
        claimed, end = _stated(speaker, thing, attribute, is_true)
    if len(speaker.named(thing.name)) == 1 and speaker.chance(0.07):
        question = f"Is [this|that|it] {speaker.a(thing.name, english.adjective(claimed))}"
        return Generated(
            question, yes_no(is_true), Kind.HOLDS, ((speaker.stop(thing, thing.name), end),)
        )
    x = speaker.refer(thing, 2, kind)
    need(attribute not in x.text)
    question = _claim(x, speaker.predicate(claimed), kind)
    return Generated(question, yes_no(is_true), Kind.HOLDS, ((*x.walk, end),))


def _two_truths(speaker: Speaker) -> tuple[bool, bool]:
    return speaker.pick([(True, True)] * 5 + [(True, False), (False, True)] * 2 + [(False, False)])


def verify_two_attributes(speaker: Speaker) -> Generated:
    thing = speaker.thing(lambda t: len(set(t.attributes)) > 1)
    attributes, truths = speaker.rng.sample(sorted(set(thing.attributes)), 2), _two_truths(speaker)
    need(speaker.kind(attributes[0]) != speaker.kind(attributes[1]) or speaker.chance(0.15))
    claims, ends = zip(
        *(_stated(speaker, thing, *pair) for pair in zip(attributes, truths, strict=True)),
        strict=True,
    )
    x = speaker.refer(thing, 1)
    need(not any(attribute in x.text for attribute in attributes))
    question = _claim(x, "[|||both] " + " and ".join(map(english.adjective, claims)))
    return Generated(
        question, yes_no(all(truths)), Kind.BOTH, tuple((*x.walk, end) for end in ends)
    )


def verify_two_things(speaker: Speaker) -> Generated:
    thing, attribute = attribute_of(speaker)
    kind, is_true = speaker.kind(attribute), speaker.chance(0.5)
    need(kind)
    other = speaker.thing(
        lambda t: (
            t is not thing and speaker.of_kind(t, kind) and (attribute in t.attributes) == is_true
        )
    )
    texts: list[str] = []
    walks: list[Walk] = []
    for item in speaker.shuffled(thing, other):
        x = speaker.refer(item, 1, kind, item)
        texts.append(x.text)
        walks.append((*x.walk, attribute if attribute in item.attributes else ANYWHERE))
    pair = " and ".join(texts)
    question = f"Are [both {pair}|{pair} both] {speaker.predicate(attribute)}"
    return Generated(question, yes_no(is_true), Kind.BOTH, tuple(walks))


def position(speaker: Speaker) -> Generated:
    thing, is_across = speaker.thing(), speaker.chance(0.72)
    offset = (thing.x if is_across else thing.y) - 0.5
    need(abs(offset) > 0.08)
    places = ("left", "right") if is_across else ("top", "bottom")
    place, x = places[offset > 0], speaker.refer(thing, 1, "position")
    of = f"[|of the {PICTURE}]"
    on, part = ("on", "[|side|part]") if is_across else ("[in|at|on]", "[|part]")
    if speaker.chance(0.33):
        claimed = speaker.pick(places)
        question = f"{x.is_} {x.text} {on} the {claimed} {part} {of}"
        end = place if claimed == place else ANYWHERE
        return Generated(question, yes_no(claimed == place), Kind.HOLDS, ((*x.walk, end),))
    first, second = speaker.shuffled(*places)
    side = "[side|side|part]" if is_across else "part"
    which = f"[[On|In] which {side} {of} {x.is_} {x.text}|[Which|What] {side} {of} {x.is_} {x.text} [on|in]]"
    options = f"{on} the {first} {part} or [{on} the|{on} the|the|] {second} {part}"
    question = speaker.pick(
        [
            f"{x.is_} {x.text} {options} {of}",
            f"{which}, the {first} or the {second}",
            f"Where [|in the {PICTURE}] {x.is_} {x.text}, {options}",
            *([which] * 3 if is_across else []),
        ]
    )
    return Generated(question, place, Kind.END, ((*x.walk, place),))
