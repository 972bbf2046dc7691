// Building elements, and talking to the server. Text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, properties = {}) =>
  make("button", { type: "button", onclick, ...properties }, text);

export async function request(path, body) {
  const isJson = body && !(body instanceof Blob);
  const options = body && {
    method: "POST",
    body: isJson ? JSON.stringify(body) : body,
    headers: { "Content-Type": isJson ? "application/json" : "application/octet-stream" },
  };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is vqa-serve still running?");
  });
  const reply = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
  return reply;
}

let queue = Promise.resolve();

// Actions run one after another, so that a slow reply never lands on a later state.
export function act(action) {
  queue = queue.then(async () => {
    document.body.ariaBusy = "true";
    byId("problem").hidden = true;
    try {
      await action();
    } catch (error) {
      Object.assign(byId("problem"), { textContent: error.message, hidden: false });
    } finally {
      document.body.ariaBusy = "false";
    }
  });
}

export const submitting = (action) => (event) => {
  event.preventDefault();
  const values = Object.fromEntries(new FormData(event.target));
  act(() => action(values));
};

// Redrawing must not lose a keyboard user's place.
export function redraw(container, children, fallback) {
  const controls = () => [...container.querySelectorAll("button, input, select")];
  const place = controls().indexOf(document.activeElement);
  container.replaceChildren(...children.filter(Boolean));
  if (place >= 0) (controls()[place] ?? controls().at(-1) ?? fallback)?.focus();
}
