// The debate view. The judge's weights stay hidden until the user has given a verdict, or asks.

import { act, button, byId, make, percent, redraw, request, submitting } from "./common.js";

const TITLES = { for: "For", against: "Against", yours: "Yours" };
let claim, moves, report, isRevealed, own;

export function startDebateView({ relations, example }) {
  byId("relations").append(...relations.map((value) => make("option", { value })));
  ["head", "relation", "tail"].forEach((name, place) => (byId("claim").elements[name].value = example[place]));
  byId("claim").onsubmit = submitting(async (values) => {
    report = await request("debate", values);
    [claim, moves, isRevealed, own] = [values, [], false, null];
    show();
  });
  byId("own-path").onsubmit = submitting(async ({ path }) => {
    await move({ action: "add", path });
    byId("own-path").reset();
  });
  byId("more").onclick = () =>
    act(async () => {
      const before = report.arguments.length;
      await move({ action: "more" });
      if (report.arguments.length === before) throw new Error("Neither side has anything new to say.");
    });
  for (const [id, verdict] of [["say-true", true], ["say-false", false], ["say-nothing", null]]) {
    byId(id).onclick = () => {
      [isRevealed, own] = [true, verdict];
      show();
    };
  }
}

const move = (next) => setMoves([...moves, next]);

async function setMoves(listed) {
  report = await request("debate", { ...claim, moves: listed });
  moves = listed;
  show();
}

const signed = (weight) => `${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)}`;

function show() {
  byId("hearing").hidden = false;
  const sides = Object.entries(TITLES).map(([side, title]) => {
    const made = report.arguments.filter((argument) => argument.side === side);
    if (side === "yours" && !made.length) return null;
    return make("section", { className: "card" }, make("h2", { className: side }, title), make("ul", {}, ...made.map(row)));
  });
  redraw(byId("sides"), sides);
  const agreement = own === null ? "" : own === report.verdict ? " The judge agrees with you." : " The judge disagrees with you.";
  redraw(byId("verdict"), [
    isRevealed && make(
      "p", { className: "headline" },
      make("strong", { className: report.verdict ? "for" : "against" }, report.verdict ? "True" : "False"),
      `The probability that it holds is ${percent(report.probability)}.${agreement}`,
    ),
    make(
      "p", { className: "quiet" },
      isRevealed
        ? `The relation and the tail alone weigh ${signed(report.prior)}, and each standing argument adds its weight.`
        : `Is it true that ${report.claim}?`,
    ),
  ]);
}

// Splitting at the arrows gives an entity, a forward relation and a backward one in turn.
function pathParts(text) {
  const arrow = (words) => make("span", { className: "quiet" }, ` ${words} `);
  const shown = [(entity) => make("strong", {}, entity), (ahead) => arrow(`${ahead}\u00a0→`), (back) => arrow(`←\u00a0${back}`)];
  return text.split(/ -(\S.*?)-> | <-(.+?)- /).map((part, place) => part && shown[place % 3](part));
}

function row({ number, text, weight, struck }) {
  const restore = () => setMoves(moves.filter((made) => made.number !== number));
  const strike = () => move({ action: "strike", number });
  return make(
    "li", { className: struck ? "struck" : "" },
    isRevealed && make("b", { className: weight < 0 ? "against" : "for" }, signed(weight)),
    make("span", { className: "grow" }, ...pathParts(text)),
    button(struck ? "Restore" : "Strike", () => act(struck ? restore : strike)),
  );
}
