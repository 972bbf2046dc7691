// An answer, its rivals, and its walk lighting up step by step.

import { button, byId, make, percent, redraw } from "./common.js";
import { draw } from "./stage.js";

const STEP_MILLISECONDS = 650;
const UNSURE = 0.25;
const BASES = {
  walk: "The walk",
  guess: "The nearest walk",
  picture: "From the whole picture",
  absence: "Not in the photo",
};
let timer;

export function stopWalk() {
  clearTimeout(timer);
  for (const step of document.querySelectorAll(".walk li")) step.classList.add("lit");
}

export function showAnswers(answers, onWalk, chosen = 0) {
  const answer = answers[chosen];
  const show = (rank) => () => showAnswers(answers, onWalk, rank);
  const steps = answer.paths.flatMap(stepsOf);
  const debate = answers[0].debate;
  const isPlain = answer.walk === answer.paths.map((path) => path.text).join("; ") && !answer.paths.some(fallsShort);
  stopWalk();
  redraw(byId("answer"), [
    make(
      "p", { className: "headline" },
      make("strong", {}, answer.answer),
      make("span", { className: "quiet grow" }, `${percent(answer.score)} sure${answer.score < UNSURE ? ", so only a guess" : ""}`),
      steps.length > 0 && button("Replay", show(chosen)),
    ),
    make("h3", {}, BASES[answer.basis]),
    ...answer.paths.map((path) =>
      make("ol", { className: "walk" }, ...steps.filter((step) => step.path === path).map((step) => step.item)),
    ),
    !isPlain && make("p", { className: "quiet" }, answer.walk),
    ...Object.entries(debate ?? {}).map(([side, { text }]) =>
      make("p", {}, make("b", { className: side }, side === "for" ? "For yes: " : "Against: "), text),
    ),
    answers.length > 1 && make("h3", {}, "Candidates"),
    answers.length > 1 && make("ul", {}, ...answers.map((other, rank) => candidate(other, rank === chosen, show(rank)))),
  ]);
  onWalk();
  light(steps, matchMedia("(prefers-reduced-motion: reduce)").matches ? steps.length : 1);
}

const fallsShort = (path) => path.score !== null && path.score <= path.threshold;

function stepsOf(path) {
  return path.steps.map((step, place) => {
    const kind = place < path.steps.length - 1 ? "" : fallsShort(path) ? "short" : "end";
    const text = step.label + (step.checks.length ? ` [${step.checks.join(", ")}]` : "");
    const edge = step.relation && (step.direction === "forward" ? `${step.relation} →` : `← ${step.relation}`);
    const item = make("li", {}, edge && make("span", { className: "quiet" }, edge), make("b", { className: kind }, text));
    const before = path.steps.slice(0, place).findLast((earlier) => earlier.box);
    return { ...step, path, kind, text, item, before };
  });
}

function light(steps, count) {
  const lit = steps.slice(0, count);
  for (const step of lit) step.item.classList.add("lit");
  draw(lit.flatMap(marksOf));
  if (count < steps.length) timer = setTimeout(() => light(steps, count + 1), STEP_MILLISECONDS);
}

function marksOf({ box, before, relation, direction, text, kind }) {
  if (!box) return before ? [{ box: before.box, text: `${relation}: ${text}`, kind: `lit ${kind}` }] : [];
  const [from, to] = direction === "forward" ? [before?.box, box] : [box, before?.box];
  return [{ box, text, kind: `lit ${kind}` }, ...(before ? [{ from, to, text: relation }] : [])];
}

function candidate({ answer, score }, isChosen, onclick) {
  const row = button(make("span", {}, answer), onclick, { className: "candidate", ariaPressed: String(isChosen) });
  row.append(make("meter", { value: score, ariaHidden: "true" }), make("span", {}, percent(score)));
  return make("li", {}, row);
}
