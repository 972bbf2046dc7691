"""What a graph must keep for one question."""

from typing import NamedTuple


class Focus(NamedTuple):
    """Labels by their numbers in perception's lists. A photo's further names follow its own."""

    names: tuple[int, ...] = ()  # spoken of outright
    name_groups: tuple[tuple[int, ...], ...] = ()  # each could be meant by one phrase
    attributes: tuple[int, ...] = ()
    attribute_kinds: tuple[str, ...] = ()
    relations: tuple[int, ...] = ()
    suggested: tuple[int, ...] = ()  # attributes that may be the answer
    new_names: tuple[str, ...] = ()  # which perception never learned
    new_activities: tuple[str, ...] = ()  # likewise
    places: tuple[str, ...] = ()  # that the whole scene may be
    people: tuple[int, ...] = ()  # the names that mean a person
    setting: bool = False  # whether the whole scene is an object too
    is_overview: bool = False  # for no question: the graph says what a person would remark on
