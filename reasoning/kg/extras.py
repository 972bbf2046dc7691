"""What a source says besides its true triples."""

from dataclasses import dataclass, field

Triple = tuple[str, str, str]


@dataclass
class Extras:
    labels: dict[str, str] = field(default_factory=dict)  # readable names of ids
    literals: list[tuple[str, str, float]] = field(default_factory=list)  # entity, attribute, value
    false: list[Triple] = field(default_factory=list)
