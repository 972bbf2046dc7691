// The photo view: what has been uploaded, asked and corrected.

import { showAnswers, stopWalk } from "./answer.js";
import { act, byId, make, request, submitting } from "./common.js";
import { drawGraph, listGraph } from "./editor.js";
import { setPhoto } from "./stage.js";

let limits, file, id, graph, picked, question;
let corrections = [];

export function startPhotoView(stated) {
  limits = stated;
  byId("question").maxLength = limits.question_characters;
  byId("file").onchange = ({ target }) => {
    take(target.files[0]);
    target.value = ""; // so that choosing the same file again starts afresh
  };
  byId("another").onclick = () => byId("file").click();
  document.onpaste = ({ clipboardData }) => take(clipboardData.files[0]);
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondrop = (event) => {
    event.preventDefault();
    document.ondragleave();
    take(event.dataTransfer.files[0]);
  };
  byId("ask").onsubmit = submitting(() => ask(byId("question").value));
  byId("show-graph").onclick = () => {
    pick(null);
    byId("question").focus();
  };
  byId("undo").onclick = () => act(() => setCorrections(corrections.slice(0, -1)));
  byId("download").onclick = download;
}

function take(chosen) {
  if (!chosen) return;
  location.hash = "photo";
  act(async () => {
    if (chosen.size > limits.upload_bytes) {
      throw new Error(`${chosen.name} is larger than ${limits.upload_bytes / 1e6} MB.`);
    }
    ({ id, graph } = await request("photos", chosen));
    [file, corrections, question] = [chosen, [], null];
    byId("workspace").hidden = false;
    byId("drop").hidden = byId("undo").disabled = true;
    byId("file").tabIndex = -1;
    byId("file-name").textContent = file.name;
    byId("answer").replaceChildren();
    setPhoto(`api/photos/${id}/image`, graph.width, graph.height, file.name);
    pick(null);
    byId("question").focus();
  });
}

// The server keeps only so many photos, and the page still has this one.
async function aboutPhoto(path, body) {
  try {
    return await request(`photos/${id}/${path}`, body);
  } catch (error) {
    if (error.status !== 404) throw error;
    await request("photos", file);
    return request(`photos/${id}/${path}`, body);
  }
}

async function ask(text) {
  const answers = await aboutPhoto("answers", { question: text, corrections });
  question = text;
  showAnswers(answers, () => (byId("show-graph").hidden = false));
}

function pick(object) {
  picked = object in graph.objects ? object : null;
  stopWalk();
  byId("show-graph").hidden = !picked;
  drawGraph(graph, picked, pick);
  const correct = (correction) => setCorrections([...corrections, correction]);
  listGraph(graph, picked, pick, correct, limits.label_characters);
}

async function setCorrections(listed) {
  graph = await aboutPhoto("graph", { corrections: listed });
  corrections = listed;
  byId("undo").disabled = !listed.length;
  pick(picked);
  if (question) await ask(question);
}

function download() {
  const name = file.name.replace(/\.[^.]*$/, "");
  const content = new Blob([JSON.stringify({ [name]: graph }, null, 1)], { type: "application/json" });
  const href = URL.createObjectURL(content);
  make("a", { href, download: `${name}.json` }).click();
  URL.revokeObjectURL(href);
}
