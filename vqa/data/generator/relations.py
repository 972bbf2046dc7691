"""Questions about how things stand to each other."""

from reasoning.walk.plan import Filter
from reasoning.walk.readout import MAX_COUNT, Kind
from scene_graph.scene import SIDEWAYS
from vqa.data.generator import english
from vqa.data.generator.existence import any_of
from vqa.data.generator.naming import named_options, what_is_called, which_kind
from vqa.data.generator.speaker import Speaker, need
from vqa.data.generator.world import Generated, Link, Stop, Thing, Walk, owner_links, yes_no
from vqa.text.whereabouts import placing
from vqa.text.words import short_answer

_PAIRS = [SIDEWAYS, ("in front of", "behind"), ("above", "below"), ("on top of", "under")]
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS} | {"on": "under"}


def _linked(anchor: Thing, link: Link) -> list[Thing]:
    """Everything that stands to the anchor as the link's other thing does."""
    return [
        o for relation, o, out in anchor.links if (relation, out) == (link.relation, link.outgoing)
    ]


def _anchor_and_link(speaker: Speaker, sideways: float) -> tuple[Thing, Link]:
    """A link seen from the thing that the question names, toward the thing that it asks about."""
    asked = speaker.thing(lambda t: t.links)
    relation, anchor, outgoing = speaker.link(asked, sideways)
    return anchor, Link(relation, asked, not outgoing)


def query_related(speaker: Speaker) -> Generated:
    anchor, link = _anchor_and_link(speaker, 0.2)
    asked, rivals = link.other, _linked(anchor, link)
    need(asked.name != anchor.name and (link.relation != "of" or speaker.chance(0.1)))
    speaker.balance(
        asked.name, speaker.usage.partners.get((anchor.name, link.relation, link.outgoing), [])
    )
    x = speaker.refer(
        anchor, 1, avoid=asked if link.relation in SIDEWAYS or not link.outgoing else None
    )
    need(
        asked.name not in x.text.split()
        and all(getattr(stop, "node", None) != asked.node for stop in x.walk)
    )
    is_ = "are" if speaker.number(asked.name) == "plural" and speaker.chance(0.65) else "is"
    is_person = speaker.ontology.is_a(asked.name, "person") or asked.name == "person"
    what, noun, category, filter_ = "[What|What|What|What|What object]", "", "", Filter.NONE
    if is_person and speaker.chance(0.9):
        what, category = "Who", "person"
        rivals = [t for t in rivals if t in speaker.named("person")]
    elif link.relation in SIDEWAYS or speaker.chance(0.45):
        category = speaker.category(asked)
        many = is_ == "are"
        what, noun = which_kind(category, many), english.category_noun(category, many)
        rivals = [t for t in rivals if t in speaker.named(category)]
    else:
        is_ = "[is|is|'s]"
    if noun and speaker.chance(0.12):
        noun, fits, filter_ = speaker.describe(asked, noun, "position")
        what, rivals = "", [t for t in rivals if fits(t)]
    # People ask "what is she wearing" even where several things answer.
    need(
        len({t.name for t in rivals}) == 1
        or (link.relation not in SIDEWAYS and speaker.chance(0.25))
    )

    relation, verb = english.preposition(link.relation), english.bare_verb(link.relation)
    if noun and (not what or speaker.chance(0.4)):
        forms = [
            what_is_called(
                f"{noun} {speaker.clause(Link(link.relation, anchor, not link.outgoing), x, is_)}",
                is_,
            )
        ]
    elif link.outgoing:
        forms = [f"{what} {x.is_} {x.text} {relation}"] * 5 + [
            f"[{x.text} {x.is_} {relation} {what}|{what} do you think [{x.is_} {x.text}|{x.text} {x.is_}] {relation}]"
        ]
        forms += [f"{what} {x.does} {x.text} {verb}"] * 2 if verb else []
        if not verb and link.relation not in SIDEWAYS:
            forms.append(f"{relation} {what} {x.is_} {x.text}")
        if (
            not noun
            and not is_person
            and (placed := placing(link.relation, True))
            and not placed.rank
        ):
            forms += [
                f"[Where {x.is_} {x.text} [||{link.relation.split()[0] if verb else 'located'}]]"
            ] * 3
    else:
        forms = [f"{what} [||||||do you think] {is_} {relation} {x.text}"] * 4
        forms += [f"{what} {english.third_person(verb)} {x.text}"] if verb else []
    question = speaker.pick(forms)
    if speaker.chance(0.05):
        question = f"{question}, {named_options(speaker, asked)}"
    walk = (*x.walk, speaker.stop(asked, category, filter_), asked.name)
    return Generated(question, asked.name, Kind.END, (walk,))


def _falsified(speaker: Speaker, anchor: Thing, link: Link) -> tuple[str, str]:
    """A relation and a name, one of them changed, that nothing beside the anchor fits."""
    relation, name = link.relation, link.other.name
    if relation in _OPPOSITE and speaker.chance(0.55 if relation in SIDEWAYS else 0.25):
        relation = _OPPOSITE[relation]
    elif link.relation not in SIDEWAYS and speaker.chance(0.25):
        # The same relation, but of someone else in the scene.
        others = [
            o.name
            for t in speaker.things
            for r, o, out in t.links
            if (r, out) == (relation, link.outgoing)
        ]
        name = speaker.pick(others)
    else:
        name = speaker.absent_name(
            speaker.usage.partners.get((anchor.name, relation, link.outgoing), [])
        )
    fitting = _linked(anchor, link._replace(relation=relation))
    need(not any(thing in fitting for thing in speaker.named(name)))
    return relation, name


def verify_relation(speaker: Speaker) -> Generated:
    anchor, link = _anchor_and_link(speaker, 0.4)
    need(link.relation != "of" and anchor.name != link.other.name)
    if link.relation in SIDEWAYS and speaker.chance(0.35):
        link = Link(_OPPOSITE[link.relation], link.other, True)
        need(link in anchor.links)
    is_true = speaker.chance(0.5)
    false_claim = _falsified(speaker, anchor, link)  # drawn either way, to keep yes and no even
    relation, name = (link.relation, link.other.name) if is_true else false_claim
    x = speaker.refer(anchor, 1 + speaker.chance(0.3), avoid=link.other)
    words, verb = english.preposition(relation), english.bare_verb(relation)
    before = ""
    if name == link.other.name and link.other.attributes and speaker.chance(0.15):
        before = english.adjective(speaker.pick(link.other.attributes))
    if link.outgoing:
        other = f"[{speaker.a(name, before)}|{speaker.a(name, before)}|the {before} {english.literal(name)}]"
        question = f"{x.is_} {x.text} {words} {other}"
        if verb and speaker.chance(0.3):
            question = f"{x.does} {x.text} {verb} {other}"
    else:
        question = f"{any_of(speaker, [name], before=before)} [|||that [is|are]] {words} {x.text}"
    ends = [t for t in speaker.named(name) if t in _linked(anchor, link)] if is_true else []
    end = speaker.stop(
        ends[0] if len(ends) == 1 else None, name, Filter.HAS if before else Filter.NONE
    )
    return Generated(question, yes_no(is_true), Kind.HOLDS, ((*x.walk, end),))


def _falling_short(walk: Walk) -> Walk:
    """The same walk, with no object that its last step could rightly reach."""
    *start, last = walk
    return (*start, last._replace(node=None) if isinstance(last, Stop) else last)


def relation_of_two(speaker: Speaker) -> Generated:
    """Verify or choose a relation between two things that the question names."""
    subject = speaker.thing(lambda t: t.links)
    relation, target, outgoing = speaker.link(subject, 0.5)
    need(outgoing and relation != "of" and subject.name != target.name)
    x = speaker.refer(subject, int(speaker.chance(0.3)), "position", target)
    y = speaker.refer(target, 1, avoid=subject)
    # A walk is a line, so it can follow one thing's clause; the other's is left to the context.
    walk = (*x.walk, y.walk[-1]) if len(x.walk) >= len(y.walk) else (*y.walk, x.walk[-1])
    if relation not in _OPPOSITE or (relation not in SIDEWAYS and speaker.chance(0.4)):
        is_true = speaker.chance(0.5)
        if not is_true:  # another thing, perhaps to the left or right, but related in no other way
            related = [subject, *(o for r, o, _ in subject.links if r not in SIDEWAYS)]
            y = speaker.refer(speaker.thing(lambda t: t not in related), 0, avoid=subject)
            walk = _falling_short(x.walk + y.walk)
        question = f"{x.is_} {x.text} {english.preposition(relation)} {y.text}"
        return Generated(question, yes_no(is_true), Kind.HOLDS, (walk,))
    first, second = speaker.shuffled(relation, _OPPOSITE[relation])
    need(Link(_OPPOSITE[relation], target, True) not in subject.links)
    if speaker.chance(0.5):
        question = f"{x.is_} {x.text} {english.preposition(first)} {y.text}"
        known = walk if first == relation else _falling_short(walk)
        return Generated(question, yes_no(first == relation), Kind.HOLDS, (known,))
    need(relation != "on" or speaker.chance(0.1))
    options = f"[{first.removesuffix(' of')}|{first.removesuffix(' of')}|{first}] or {second}"
    if relation in SIDEWAYS:
        options = f"[{options}|{options}|{options}|[on the|] {short_answer(first)} or {short_answer(second)} [side|] of]"
    return Generated(
        f"{x.is_} {x.text} {options} {y.text}", short_answer(relation), Kind.EDGE, (walk,)
    )


def has_part(speaker: Speaker) -> Generated:
    """Whether something has a part, or how many it has."""
    part = speaker.thing(owner_links)
    link = speaker.pick(owner_links(part))
    owner, x = link.other, speaker.refer(link.other, 0)
    owned = [
        thing for thing in speaker.things if any(own.other is owner for own in owner_links(thing))
    ]
    if speaker.chance(0.25):
        number = sum(thing.name == part.name for thing in owned)
        need(
            not speaker.number(part.name)
            and number <= MAX_COUNT
            and (number > 1 or speaker.chance(0.2))
        )
        question = f"How many {english.literal(english.plural(part.name))} {x.does} {x.text} have"
        return Generated(
            question, str(number), Kind.COUNT, ((*x.walk, speaker.stop(None, part.name)),)
        )
    is_true = speaker.chance(0.5)
    absent = speaker.absent_name(
        speaker.usage.partners.get((owner.name, link.relation, not link.outgoing), [])
    )
    name = part.name if is_true else absent
    question = f"[{x.does} {x.text} have|{x.does} {x.text} have|{'Has' if x.is_ == 'is' else 'Have'} {x.text} got] {speaker.a(name)}"
    stop = speaker.stop(part if is_true else None, name)
    return Generated(question, yes_no(is_true), Kind.HOLDS, ((*x.walk, stop),))
