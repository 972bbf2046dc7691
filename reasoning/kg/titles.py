"""The usual titles of the columns in tables of triples and of names."""

from reasoning.kg.cells import are_truths
from reasoning.kg.columns import Column, Schema

_DIRECTIONS = {"directed", "undirected", "mixed", "mutual"}  # under Gephi's "Type"
_MOST_UNREPEATED = 20  # more cells than that, all different, are the ids of edges


def _are_relations(cells: list[str]) -> bool:
    distinct = {cell.lower() for cell in cells}
    are_ids = len(distinct) == len(cells) > _MOST_UNREPEATED
    return not cells or not (distinct <= _DIRECTIONS or are_truths(cells) or are_ids)


HEAD = Column("head", "head h subject subj s entity1 e1 node1 | source src from | start")
RELATION = Column(
    "relation",
    "relation rel r predicate pred p relationship relationtype reltype relationshiptype edgetype"
    "| property edge type label kind interaction metaedge",
    _are_relations,
)
TAIL = Column("tail", "tail t object obj o entity2 e2 node2 | target dst destination to | end")
TRUTH = Column("label", "label truth true istrue correct valid y", are_truths)

TRIPLES = Schema(
    [HEAD, RELATION, TAIL, TRUTH], required=3, untitled=3,
    choice="HEAD,RELATION,TAIL[,LABEL], or --columns ENTITY if each row describes one",
)  # fmt: skip
LABELLED = Schema(TRIPLES.columns, required=4, untitled=4)
QUERIES = Schema([HEAD, RELATION, TAIL], required=3, untitled=3, choice="HEAD,RELATION,TAIL")

ID = Column("id", "id identifier qid uri iri | key code | *id | entity node relation item class")
NAME = Column("name", "name | label title | *name *label *title | description")
NAMES = Schema([ID, NAME], required=2, untitled=2)
