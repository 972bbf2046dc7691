// Boxes, arrows and labels over the photo. A box is x0, y0, x1, y1 in the photo's pixels.

import { byId, make } from "./common.js";

const SVG = "http://www.w3.org/2000/svg";
const NUDGES = 8; // tries to move a label off the others
const BEND = 56; // pixels
let size = [1, 1];
let picture = [];

export function setPhoto(source, width, height, description) {
  size = [width, height];
  byId("stage").style.setProperty("--aspect", width / height);
  Object.assign(byId("image"), { src: source, alt: description });
}

// Each mark is {box, text, kind, onclick}, or an arrow {from, to, text}.
export function draw(marks) {
  picture = marks;
  const tip = svg("marker", { id: "tip", viewBox: "0 0 6 6", refX: 5, refY: 3, orient: "auto", markerWidth: 5, markerHeight: 5 });
  tip.append(svg("path", { d: "M0 0 6 3 0 6z" }));
  byId("lines").replaceChildren(tip);
  byId("marks").replaceChildren();
  const taken = [];
  const tags = new Map(); // from a box to where its first label lies
  for (const mark of marks.filter(({ box }) => box)) drawBox(mark, taken, tags);
  for (const { from, to, text } of marks.filter(({ box }) => !box)) {
    drawArrow(tags.get(String(from)), tags.get(String(to)), text, taken);
  }
}

function drawBox({ box, text, kind = "", onclick }, taken, tags) {
  const [left, top, right, bottom] = onScreen(box);
  const frame = make("div", { className: `box ${kind}` });
  Object.assign(frame.style, pixels({ left, top, width: right - left, height: bottom - top }));
  byId("marks").append(frame);
  if (!text) return;
  label(make("span", { className: `tag ${kind} ${onclick ? "pick" : ""}`, onclick }, text), left, top, taken);
  if (!tags.has(String(box))) tags.set(String(box), taken.at(-1));
}

// From label to label, since boxes often share a centre. It bends, to leave room for its own.
function drawArrow(from, to, text, taken) {
  const [[x1, y1], [x2, y2]] = [from, to].map(([left, , right, bottom]) => [(left + right) / 2, bottom]);
  const bend = Math.max(y1, y2) + BEND;
  byId("lines").append(svg("path", { class: "arrow", d: `M${x1} ${y1}C${x1} ${bend} ${x2} ${bend} ${x2} ${y2 + 2}` }));
  label(make("span", { className: "tag edge" }, text), (x1 + x2) / 2, (y1 + y2 + 6 * bend) / 8, taken, true);
}

function label(tag, x, y, taken, isCentred = false) {
  byId("marks").append(tag);
  const { offsetWidth: width, offsetHeight: height } = tag;
  const stage = byId("stage");
  const within = (value, most) => Math.max(0, Math.min(value, most));
  const left = within(x - (isCentred ? width / 2 : 0), stage.clientWidth - width);
  let top = within(y - (isCentred ? height / 2 : 0), stage.clientHeight - height);
  const clashes = ([a, b, c, d]) => left < c && a < left + width && top < d && b < top + height;
  for (let tries = 0; tries < NUDGES && taken.some(clashes); tries++) {
    top = within(top + height + 1, stage.clientHeight - height);
  }
  taken.push([left, top, left + width, top + height]);
  Object.assign(tag.style, pixels({ left, top }));
}

function onScreen(box) {
  const { clientWidth, clientHeight } = byId("stage");
  return box.map((value, side) => (side % 2 ? (value * clientHeight) / size[1] : (value * clientWidth) / size[0]));
}

function svg(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const pixels = (sides) => Object.fromEntries(Object.entries(sides).map(([name, value]) => [name, `${value}px`]));

new ResizeObserver(() => draw(picture)).observe(byId("stage"));
