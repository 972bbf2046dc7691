import { act, byId, request } from "./common.js";
import { startDebateView } from "./debate.js";
import { startPhotoView } from "./photo.js";

function showView() {
  const current = location.hash === "#debate" && !byId("to-debate").hidden ? "debate" : "photo";
  for (const view of ["photo", "debate"]) {
    byId(`${view}-view`).hidden = view !== current;
    byId(`to-${view}`).ariaCurrent = view === current ? "page" : null;
  }
}

act(async () => {
  const { limits, debate } = await request("status");
  startPhotoView(limits);
  if (debate) startDebateView(debate);
  byId("to-debate").hidden = !debate;
  window.onhashchange = showView;
  showView();
});
