"""Questions about the whole scene, and questions that no scene graph answers."""

from reasoning.walk.readout import Kind
from vqa.data.generator import english
from vqa.data.generator.speaker import PICTURE, Speaker, need
from vqa.data.generator.world import ANYWHERE, Generated, Walk, yes_no

_HERE = f"[||today|here|in [the|this] {PICTURE}]"


def _ask_about_scene(
    speaker: Speaker,
    walk: Walk,
    true: str,
    false: str,
    *,
    opening: str,
    query: str,
    a: bool = False,
) -> Generated:
    """A query, a choice or a claim, about a value that the walk reaches."""
    first, second = speaker.shuffled(true, false)
    one, other = (speaker.a(text) if a else english.literal(text) for text in (first, second))
    if speaker.chance(0.45):
        end = true if first == true else ANYWHERE
        return Generated(f"{opening} {one}", yes_no(first == true), Kind.HOLDS, ((*walk, end),))
    question = speaker.pick([query, query, f"[{opening}|{opening}|{query},] {one} or {other}"])
    return Generated(question, true, Kind.END, ((*walk, true),))


def indoors(speaker: Speaker) -> Generated:
    chances = [speaker.ontology.indoors.get(thing.name, 0.5) for thing in speaker.things]
    lean = sum((2 * chance - 1) ** 5 for chance in chances)
    need(abs(lean) > 1 and (lean > 0 or speaker.chance(0.4)))
    true, false = ("indoors", "outdoors") if lean > 0 else ("outdoors", "indoors")
    opening = f"[Is it|Is it|Is this|Is [the|this] {PICTURE}|Was [the|this] [photo|picture] taken]"
    query = f"{opening} [indoors or outdoors|outdoors or indoors|inside or outside]"
    return _ask_about_scene(speaker, (ANYWHERE,), true, false, opening=opening, query=query)


def weather(speaker: Speaker) -> Generated:
    sky = speaker.thing(lambda t: t.name == "sky" and speaker.of_kind(t, "weather"))
    true = speaker.of_kind(sky, "weather")[0]
    query = f"[How is the weather|What is the weather [like|]|What [kind|type] of weather is it] {_HERE}"
    false = speaker.other_attribute(sky, true)
    return _ask_about_scene(
        speaker, (speaker.stop(sky),), true, false, opening="Is [it|the weather]", query=query
    )


def place(speaker: Speaker) -> Generated:
    category = "room" if speaker.chance(0.3) else "place"
    thing = speaker.thing(lambda t: speaker.ontology.is_a(t.name, category))
    need(len({t.name for t in speaker.named(category)}) == 1)
    false = speaker.absent_name(speaker.usage.members.get(category, []))
    opening = f"[Is [it|this]|Is this [an image|a picture] of|Was [the|this] {PICTURE} taken [in|at]|Could this be]"
    query = f"[What|Which] [||kind of|type of] {category} [is this|is it|is shown|is pictured|could this be]"
    if category == "place":
        query = f"[{query}|{query}|Where [was [the|this] {PICTURE} taken|is this]]"
    return _ask_about_scene(
        speaker, (speaker.stop(thing),), thing.name, false, opening=opening, query=query, a=True
    )


def beyond_the_graph(speaker: Speaker) -> Generated:
    """Reasons, text, identities and times are in no scene graph."""
    thing = speaker.thing()
    x, name = speaker.refer(thing, 0), english.literal(thing.name)
    state = english.literal(speaker.pick([*thing.attributes, "here", "there"]))
    if thing.links and speaker.chance(0.5):
        relation, other, _ = speaker.pick(thing.links)
        state = english.literal(f"{relation} the {other.name}")
    question = speaker.pick(
        [
            *[
                f"[Why|Why|Why|How come|For what reason|Since when] {x.is_} {x.text} [|||not] {state}"
            ]
            * 3,
            f"Why [{x.does}|did|would] {x.text} [look like that|do that|stop|need it|leave|smile]",
            f"What {x.does} {x.text} [say|read|mean|cost|weigh|want|think|smell like|sound like]",
            f"What [|word|text|number|name|words] [is|are] [written|printed] on {x.text}",
            f"[Read|What is] the [text|writing|number|title|caption|words|price] [on|of] {x.text}",
            f"What does the [text|writing|label|sign] [|on {x.text}] say",
            f"[Is|Are] there [no|not any] {name} {_HERE}",  # "yes" and "no" are both heard either way
            f"When [was|did|will] {x.text} [made|built|bought|arrive|leave]",
            f"[What [time|year|day|date] is it|When was [the|this] {PICTURE} taken|Who took [the|this] {PICTURE}]",
            f"[Who [owns|invented|designed|bought] {x.text}|How much {x.does} {x.text} [cost|weigh]]",
            f"[What is [his|her|the {name}'s] [name|job|age|address]|What [will happen next|happened [before|here]]]",
            f"How [{x.does} {x.text} work|do I [use|make|fix|get] {speaker.a(thing.name)}|fast {x.is_} {x.text}]",
            "[What is the [capital|population|meaning|history] of [France|Japan|life|this]|Tell me a [joke|story]|Hello]",
        ]
    )
    return Generated(question, None)
