"""The bodies of requests."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from scene_graph.corrections import Action, Correction
from vqa.serve.limits import MAX_ANSWERS, MAX_CORRECTIONS, MAX_LABEL_CHARACTERS, MAX_MOVES

_LONGEST_NAME = 1000


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Change(_Body):
    action: Action
    object: str = Field(max_length=20, description="Its id in the photo's graph.")
    label: str = Field(
        "", max_length=MAX_LABEL_CHARACTERS, description="A name, attribute or relation."
    )
    target: str = Field("", max_length=20, description="A relation's other object.")


class Changes(_Body):
    corrections: list[Change] = Field([], max_length=MAX_CORRECTIONS, description="Made in order.")

    def listed(self) -> list[Correction]:
        return [Correction(**change.model_dump()) for change in self.corrections]


class Question(Changes):
    question: str = Field(examples=["What is on the table?"])
    top_k: int = Field(5, ge=1, le=MAX_ANSWERS)


class Move(_Body):
    action: Literal["more", "strike", "add"]
    number: int = Field(0, description="The argument to strike.")
    path: str = Field("", description="The path to add.")


class Claim(_Body):
    head: str = Field(max_length=_LONGEST_NAME)
    relation: str = Field(max_length=_LONGEST_NAME)
    tail: str = Field(max_length=_LONGEST_NAME)
    moves: list[Move] = Field([], max_length=MAX_MOVES, description="Made in order.")
