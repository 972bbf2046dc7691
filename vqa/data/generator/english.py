"""The little grammar that the generator needs."""

import random
import re

_CHOICE = re.compile(r"\[([^\[\]]*)\]")
_SILENT_E = (
    "riding using driving chasing taking making moving leaving serving facing grazing biting "
    "slicing sharing wading skating balancing decorating preparing observing guiding typing"
).split()
_ADJECTIVES = {
    "wood": "wooden",
    "metal": "metallic",
    "large": "big",
    "gold": "golden",
    "gray": "grey",
}
_COUNTED_IN_PIECES = {
    "furniture": "[piece of furniture|item of furniture|furniture]",
    "clothing": "[piece of clothing|item of clothing|clothing item|clothing|article of clothing]",
    "food": "[food|food|food item]",
}


def expand(template: str, rng: random.Random) -> str:
    """Pick one option from each [a|b|c]; they may nest."""
    while "[" in template:
        template = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), template)
    return " ".join(template.split())


def literal(label: str) -> str:
    """A label as template text."""
    return re.sub(r"[\[\]|]", " ", label)


def adjective(attribute: str) -> str:
    if attribute in _ADJECTIVES:
        return f"[{attribute}|{attribute}|{_ADJECTIVES[attribute]}]"
    return literal(attribute)


def category_noun(category: str, many: bool = False) -> str:
    if category not in _COUNTED_IN_PIECES:
        return literal(plural(category) if many else category)
    noun = _COUNTED_IN_PIECES[category]
    return re.sub("(piece|item|article)", r"\1s", noun) if many else noun


def indefinite(phrase: str, number: str | None) -> str:
    if number is not None:
        return phrase
    return f"{'an' if phrase.lstrip('[')[0] in 'aeiou' else 'a'} {phrase}"


def plural(name: str) -> str:
    irregular = {"man": "men", "woman": "women", "person": "people", "child": "children"}
    if name in irregular:
        return irregular[name]
    if name.endswith(("s", "x", "ch", "sh")):
        return f"{name}es"
    if re.search(r"(?<=[^aeiou])y$|(?<=[il])fe?$", name):
        return re.sub(r"fe?$", "ves", re.sub(r"y$", "ies", name))
    return f"{name}s"


def bare_verb(relation: str) -> str | None:
    """ "sit on" for "sitting on"; None unless the relation starts with a verb."""
    first, space, rest = relation.partition(" ")
    if not first.endswith("ing") or len(first) < 5:
        return None
    if first == "lying":
        verb = "lie"
    elif first in _SILENT_E:
        verb = f"{first[:-3]}e"
    else:
        verb = re.sub(r"([tmgpn])\1$", r"\1", first[:-3])
    return literal(f"{verb}{space}{rest}")


def third_person(verb: str) -> str:
    first, space, rest = verb.partition(" ")
    return f"{plural(first)}{space}{rest}"


def preposition(relation: str) -> str:
    """A relation as people word it."""
    if match := re.fullmatch("to the (left|right) of", relation):
        return (
            f"[{relation}|{relation}|{relation}|{relation}|[on the||on the] {match[1]} [|side] of]"
        )
    return literal(relation)
