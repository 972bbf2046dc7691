// The scene graph over the photo and as a list, and the form that corrects one object.

import { act, button, byId, make, redraw, submitting } from "./common.js";
import { draw } from "./stage.js";

const SIDEWAYS = ["to the left of", "to the right of"];
const MOST_ARROWS = 3;
const PIXELS_FOR_A_LABEL = 80; // of the photo's width

const boxOf = ({ x, y, w, h }) => [x, y, x + w, y + h];

// Namesakes are numbered, so that a relation says which one it means.
function namesOf(objects) {
  const all = Object.entries(objects);
  return Object.fromEntries(
    all.map(([id, { name }]) => {
      const alike = all.filter(([, other]) => other.name === name).map(([other]) => other);
      return [id, alike.length > 1 ? `${name} ${alike.indexOf(id) + 1}` : name];
    }),
  );
}

export function drawGraph({ objects }, picked, pick) {
  const names = namesOf(objects);
  const bySize = Object.keys(objects).sort((a, b) => objects[b].w * objects[b].h - objects[a].w * objects[a].h);
  const largest = bySize.slice(0, byId("stage").clientWidth / PIXELS_FOR_A_LABEL);
  const arrows = (picked ? [picked] : largest.toReversed())
    .flatMap((id) =>
      objects[id].relations
        .filter(({ name }) => !SIDEWAYS.includes(name))
        .slice(0, picked ? MOST_ARROWS : 1)
        .map(({ name, object }) => ({ ends: [id, object], from: boxOf(objects[id]), to: boxOf(objects[object]), text: name })),
    )
    .filter(({ ends }, place, all) => place === all.findIndex((other) => ends.every((end) => other.ends.includes(end))))
    .slice(0, MOST_ARROWS);
  const labelled = new Set([...(picked ? [picked] : largest), ...arrows.flatMap(({ ends }) => ends)]);
  const boxes = bySize.map((id) => ({
    box: boxOf(objects[id]),
    text: labelled.has(id) && names[id],
    kind: id === picked ? "lit end" : labelled.has(id) ? "" : "faint",
    onclick: () => pick(id),
  }));
  draw([...boxes, ...arrows]);
}

export function listGraph({ objects }, picked, pick, correct, longest) {
  const names = namesOf(objects);
  const chips = Object.keys(objects).map((id) => button(names[id], () => pick(id), { ariaPressed: String(id === picked) }));
  redraw(byId("objects"), chips.length ? chips : ["No object was found with any confidence."]);
  redraw(byId("editor"), picked ? editor(objects, names, picked, correct, longest) : [], chips[0] ?? byId("undo"));
}

function editor(objects, names, object, correct, maxLength) {
  const { name, attributes, relations } = objects[object];
  const change = (action, more) => () => act(() => correct({ action, object, ...more }));
  const removable = (text, onclick) => button(`${text} ×`, onclick, { ariaLabel: `Delete ${text}` });
  const field = (ariaLabel, more) => make("input", { name: "label", className: "grow", required: true, autocomplete: "off", maxLength, ariaLabel, ...more });
  const form = (action, ...parts) =>
    make("form", { className: "row", onsubmit: submitting((values) => correct({ action, object, ...values })) }, ...parts);
  const others = Object.keys(objects).filter((id) => id !== object);
  const sideways = (relation) => SIDEWAYS.includes(relation.name);
  return [
    make("h3", {}, "Name"),
    form("rename", field("Name", { value: name }), make("button", {}, "Rename"), button("Delete", change("remove"), { ariaLabel: `Delete the ${name}` })),
    make("h3", {}, "Attributes"),
    make("div", { className: "chips" }, ...attributes.map((label) => removable(label, change("remove_attribute", { label })))),
    form("add_attribute", field("New attribute", { placeholder: "such as red" }), make("button", {}, "Set")),
    make("h3", {}, "Relations"),
    make(
      "div", { className: "chips" },
      ...relations
        .toSorted((a, b) => sideways(a) - sideways(b))
        .map(({ name: label, object: target }) => removable(`${label} ${names[target]}`, change("remove_relation", { label, target }))),
    ),
    others.length > 0 &&
      form(
        "add_relation",
        field("New relation", { placeholder: "such as on" }),
        make("select", { name: "target", ariaLabel: "Its other object" }, ...others.map((value) => make("option", { value }, names[value]))),
        make("button", {}, "Add"),
      ),
  ];
}
