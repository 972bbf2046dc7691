"""Visual Genome's scene graphs, restated as GQA's records."""

from typing import Any


def image_id(record: Any) -> str:
    return str(record["image_id"] if "image_id" in record else record["id"])


def as_gqa_record(record: Any) -> dict[str, Any]:
    """A relationship names its ends by id, or holds them whole."""
    relationships = record.get("relationships") or []
    ends = [row[end] for row in relationships for end in ("subject", "object") if end in row]
    objects: dict[str, dict] = {}
    for item in (
        *(record["objects"] if "relationships" not in record else record.get("objects") or ()),
        *ends,
    ):
        objects.setdefault(str(item["object_id"]), {**item, "relations": []})
    for row in relationships:
        subject, target = (
            str(row[end]["object_id"] if end in row else row[f"{end}_id"])
            for end in ("subject", "object")
        )
        if subject not in objects:
            raise ValueError(f"the subject of {row['predicate']!r}, object {subject}, is missing")
        objects[subject]["relations"].append({"name": row["predicate"], "object": target})
    # The photo's size is in another file, so the boxes' extent stands in for it.
    width, height = (
        record.get(side)
        or max((float(o[start]) + float(o[side[0]]) for o in objects.values()), default=1)
        for side, start in (("width", "x"), ("height", "y"))
    )
    return {"width": width, "height": height, "objects": objects}
