"""Questions about where things lie: the largest, the leftmost, beside or between others, and "where"."""

import math

import torch

from reasoning.walk.layout import betweenness, extremeness
from reasoning.walk.plan import Filter
from reasoning.walk.readout import Kind
from scene_graph.scene import SIDEWAYS
from vqa.data.generator import english
from vqa.data.generator.attributes import ask_attribute
from vqa.data.generator.existence import any_of
from vqa.data.generator.naming import what_is_called, which_kind
from vqa.data.generator.speaker import PICTURE, Reference, Speaker, need
from vqa.data.generator.world import Generated, Thing, is_backdrop, owner_links, yes_no
from vqa.text.whereabouts import placing

# An adjective, and what else may follow "is".
_EXTREMES = {
    Filter.LARGEST: ("[largest|biggest]", "[the|] [largest|biggest]"),
    Filter.SMALLEST: ("[smallest|smallest|tiniest]", "[the|] smallest"),
    Filter.LEFTMOST: ("[leftmost|leftmost|left most|far left]", "[[furthest|farthest|most] [to the|to the|on the|] left|on the far left]"),
    Filter.RIGHTMOST: ("[rightmost|rightmost|right most|far right]", "[[furthest|farthest|most] [to the|to the|on the|] right|on the far right]"),
    Filter.HIGHEST: ("[highest|topmost|uppermost]", "[[the|] highest|highest up|at the very top]"),
    Filter.LOWEST: ("[lowest|lowest|bottommost]", "[[the|] lowest|lowest down|at the very bottom]"),
}  # fmt: skip
_HERE = f"[|||in [the|this] {PICTURE}]"


def extreme(speaker: Speaker) -> Generated:
    filter_ = speaker.pick([*_EXTREMES, Filter.LARGEST, Filter.LEFTMOST, Filter.RIGHTMOST])
    before, after = _EXTREMES[filter_]
    by_name, noun = speaker.chance(0.5), ""
    if by_name:
        noun = speaker.thing(lambda t: not speaker.number(t.name)).name
    elif speaker.chance(0.75):
        noun = speaker.category(speaker.thing())
    things = speaker.named(noun) if noun else speaker.objects()
    need(len(things) > 1)
    keys = extremeness(torch.tensor([t.box for t in things]))[:, filter_ - Filter.LARGEST]
    (best, runner_up), (winner, _) = (part.tolist() for part in keys.topk(2))
    need(best - runner_up > (0.15 * abs(best) if filter_ <= Filter.SMALLEST else 0.04))

    thing, text = things[winner], english.category_noun(noun) if noun else "[object|thing|item]"
    is_sideways = filter_ in (Filter.LEFTMOST, Filter.RIGHTMOST)
    phrase = f"[{before} {text}|{before} {text}|{text} {'[that is|]' if is_sideways else 'that is'} {after}]"
    stop = speaker.stop_among(thing, things, filter_)
    if by_name or speaker.chance(0.15):
        return _about(speaker, thing, Reference(f"the {phrase}", (stop,), "is"))
    what = "Who" if noun == "person" else which_kind(noun) if noun else f"[What|Which] [{text}|]"
    question = (
        f"[{what_is_called(f'{phrase} {_HERE}')}|{what} is [{after}|the {before} [|one]] {_HERE}]"
    )
    return Generated(question, thing.name, Kind.END, ((stop, thing.name),))


def between(speaker: Speaker) -> Generated:
    first, second = (speaker.thing(lambda t: len(speaker.named(t.name)) == 1) for _ in range(2))
    need(first is not second)
    boxes = torch.tensor([thing.box for thing in (first, second, *speaker.things)])
    lies = dict(zip(speaker.things, betweenness(boxes[2:], *boxes[:2]).tolist(), strict=True))
    thing = speaker.thing(lambda t: lies[t] > 0.6)
    one, other = (english.literal(landmark.name) for landmark in (first, second))
    where = f"[between|between|between|in between] the {one} and [the|the|] {other}"

    if speaker.chance(0.35):
        is_true = speaker.chance(0.5)
        if not is_true:
            thing = speaker.thing(lambda t: t not in (first, second) and lies[t] < 0.02)
        name = thing.name if is_true or speaker.chance(0.8) else speaker.absent_name()
        need(is_true or all(lies[t] < 0.02 for t in speaker.named(name)))
        is_ = "Are" if speaker.number(name) == "plural" else "Is"
        question = f"[{any_of(speaker, [name])}|{is_} the {english.literal(name)}] {where}"
        stop = speaker.stop(thing if is_true else None, name, Filter.BETWEEN)
        return Generated(question, yes_no(is_true), Kind.HOLDS, ((stop,),))

    noun = speaker.pick(["", "", thing.name]) if speaker.chance(0.6) else speaker.category(thing)
    rivals = speaker.named(noun) if noun else speaker.things
    need(all(lies[t] < lies[thing] / 3 for t in rivals if t is not thing))
    stop = speaker.stop(thing, noun, Filter.BETWEEN)
    if noun == thing.name:
        text = f"the {english.literal(noun)} {where}"
        return _about(speaker, thing, Reference(text, (stop,), speaker.is_(noun)))
    what = "Who" if noun == "person" else which_kind(noun) if noun else "[What|What|What object]"
    called = what_is_called(f"{english.category_noun(noun) if noun else '[object|thing]'} {where}")
    asked = f"{what} [is|is|is|'s|lies|stands|sits] {where}"
    return Generated(f"[{asked}|{asked}|{called}]", thing.name, Kind.END, ((stop, thing.name),))


def beside(speaker: Speaker) -> Generated:
    """With no kind named, what is "to the left of" a thing is the nearest object there."""
    objects = [t for t in speaker.objects() if not (owner_links(t) or _is_part(speaker, t))]
    anchor, relation = speaker.thing(objects.__contains__), speaker.pick(SIDEWAYS)
    sideways = [link.other for link in anchor.links if link[::2] == (relation, False)]
    gaps = {thing: _gap(anchor, thing) for thing in sideways if thing in objects}
    thing = speaker.pick(sorted(gaps, key=gaps.__getitem__)[:1])
    need(thing.name != anchor.name and gaps[thing] < 0.15)
    need(all(gap > gaps[thing] + 0.04 for rival, gap in gaps.items() if rival.name != thing.name))
    x = speaker.refer(anchor, 0)
    # The second phrase is about the object too, since a floor is not to the left of anything.
    under = [
        o
        for r, o, out in thing.links
        if (r, out) == ("on", True) and is_backdrop(o, speaker.ontology)
    ]
    on = f"on the {english.literal(under[0].name)}" if under else ""
    side = f"[{english.preposition(relation)}|[on|to|at] the {relation.split()[2]} [side|] of]"
    what = f"[What is|What is|What is|What's|What is the [object|thing]|What object is] {on}"
    walk = (*x.walk, speaker.stop_among(thing, speaker.objects()), thing.name)
    return Generated(f"{what} {side} {x.text}", thing.name, Kind.END, (walk,))


def _is_part(speaker: Speaker, thing: Thing) -> bool:
    return any(speaker.ontology.is_a(thing.name, kind) for kind in ("body part", "clothing"))


def _gap(first: Thing, second: Thing) -> float:
    (x0, y0, x1, y1), (left, top, right, bottom) = first.box, second.box
    return math.hypot(max(left - x1, x0 - right, 0), max(top - y1, y0 - bottom, 0))


def where(speaker: Speaker) -> Generated:
    """The landmark is the one with the most telling relation: "on" before "near" before "left"."""
    thing = speaker.thing(lambda t: t.links)
    ranks = {
        link: placed.rank
        for link in thing.links
        if (placed := placing(link.relation, link.outgoing))
    }
    best = [link for link in ranks if ranks[link] == min(ranks.values())]
    link = speaker.pick(best)
    need(len({other.name for _, other, _ in best}) == 1 or speaker.chance(0.25))
    need(link.other.name != thing.name)
    x = speaker.refer(thing, 0)
    question = f"[Where [{x.is_}|{x.is_}|'s] {x.text} [||||located]|Where [can I find|do you see] {x.text}]"
    walk = (*x.walk, speaker.stop(link.other), link.other.name)
    return Generated(question, link.other.name, Kind.END, (walk,))


def _about(speaker: Speaker, thing: Thing, x: Reference) -> Generated:
    """A question about a thing already referred to: an attribute, or what it is related to."""
    if speaker.chance(0.7):
        return ask_attribute(speaker, thing, speaker.pick(thing.attributes), lambda _: x)
    relation, other, outgoing = link = speaker.link(thing, 0)
    need(outgoing and relation != "of" and other.name not in x.text)
    need(all(own == link for own in thing.links if own[::2] == link[::2]))
    question = f"What {x.is_} {x.text} {english.preposition(relation)}"
    return Generated(question, other.name, Kind.END, ((*x.walk, speaker.stop(other), other.name),))
