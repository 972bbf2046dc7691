"""What a question calls for beyond the usual graph. A look-up of words."""

import re

from vqa.text.words import Words

_ABOUT_TEXT = re.compile(
    r"\b(says?|said|saying|reads?|writ(e|ten|ing)|print(ed)?|words?|letters?|lettering|text"
    r"|spell(s|ed)?|names?|named|brands?|numbers?|digits?|logos?|company|airlines?|title|year"
    r"|date|price|cost|website|url|address|message|slogan|caption|headline|advertis\w+"
    r"|sponsor\w*|destination|speed limit|license plate|expir\w+|author|phrase|initials"
    r"|(what|which) (street|road|avenue|city|store|shop|team|hotel|restaurant|route|sign|bank)"
    r"|(what|which) (kind|type) of sign|is on the (sign|label|screen|banner|poster))\b"
)
_NOT_ABOUT_TEXT = re.compile(
    r"\b(colou?rs?|how many|number of|you say|name of (the|this|that) (\w+ )?"
    r"(animal|item|piece|clothing|furniture|food|vehicle|device|appliance|fruit|vegetable|toy"
    r"|utensil|sport|dish|room))\b"
)
_PICTURE = r"(photo|photograph|picture|image|scene)"
_DESCRIBE = re.compile(
    r"(please |(can|could|would) you )*"
    r"((describe|caption|summari[sz]e|tell me about)"
    rf"( (this|the|it|my|what you see)( {_PICTURE})?)?"
    r"|what (do|can) you see)"
    rf"( here| in (this|the) {_PICTURE}| for me| to me| briefly| in detail| please)*"
)


def asks_about_text(words: Words) -> bool:
    sentence = " ".join(words)
    return bool(_ABOUT_TEXT.search(sentence)) and not _NOT_ABOUT_TEXT.search(sentence)


def asks_for_description(words: Words) -> bool:
    return bool(_DESCRIBE.fullmatch(" ".join(words)))
