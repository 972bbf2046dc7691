"""A report as a table for people."""

from typing import Any

_PARTS = {
    "binary": "binary",
    "open": "open",
    "seen": "images seen in training",
    "unseen": "images not seen",
    "where_reachable": "answer reachable",
}
_BREAKDOWNS = {
    "type": "type",
    "basis": "rests on",
    "structural": "type",
    "semantic": "about",
    "steps": "steps",
    "words": "words",
}
# Each figure's format, and what it needs.
_FIGURES = {
    "consistency": (".1%", "every entailed question, as in GQA's *_all_questions"),
    "validity": (".1%", "--choices"),
    "plausibility": (".1%", "--choices"),
    "distribution": (".2f", "the questions' groups"),
    "grounding": (".1%", "annotations, the true graphs and attention"),
    "reachable": (".1%", "the agent's own answers"),
    "calibration_error": (".3f", "the agent's own answers"),
}


def as_table(report: dict[str, Any]) -> str:
    lines = [f"{'':24}{'questions':>10}{'accuracy':>10}   95% interval", _accuracy("all", report)]
    lines += [_accuracy(title, report[key]) for key, title in _PARTS.items()]
    lines.append("")
    for key, (form, needs) in _FIGURES.items():
        figure = f"{'-':>10}   needs {needs}" if report[key] is None else f"{report[key]:>10{form}}"
        lines.append(f"{key.replace('_', ' '):24}{report['based_on'][key]:>10}{figure}")
    for key, title in _BREAKDOWNS.items():
        rows = [_accuracy(f"{title} {name}", row) for name, row in report[key].items()]
        lines += ["", *rows] if rows else []
    if report["unanswered"]:
        lines += ["", f"{report['unanswered']} questions have no prediction, and count as wrong"]
    return "\n".join(lines)


def _accuracy(title: str, row: dict[str, Any]) -> str:
    figures = f"{'-':>10}"
    if row["questions"]:
        figures = "{:>10.1%}   {:.1%} to {:.1%}".format(row["accuracy"], *row["interval"])
    printable = "".join(letter if letter.isprintable() else " " for letter in title)
    return f"{printable:24}{row['questions']:>10}{figures}"
