"""What the server takes. Past these it refuses at once."""

from scene_graph.photo import MAX_PIXELS
from vqa.text.words import MAX_QUESTION_CHARACTERS, MAX_QUESTION_WORDS

MAX_UPLOAD_BYTES = 40_000_000
MAX_JSON_BYTES = 100_000
MAX_WAITING = 32  # requests, being read or in the queue
MAX_READING_SECONDS = 30
MAX_PHOTOS = 32  # kept; the least recently used is forgotten
MAX_CORRECTIONS, MAX_MOVES = 200, 50
MAX_LABEL_CHARACTERS = 60
MAX_ANSWERS = 20

STATED = {
    "upload_bytes": MAX_UPLOAD_BYTES,
    "pixels": MAX_PIXELS,
    "json_bytes": MAX_JSON_BYTES,
    "question_characters": MAX_QUESTION_CHARACTERS,
    "question_words": MAX_QUESTION_WORDS,
    "label_characters": MAX_LABEL_CHARACTERS,
    "corrections": MAX_CORRECTIONS,
    "moves": MAX_MOVES,
    "waiting": MAX_WAITING,
    "photos": MAX_PHOTOS,
}
