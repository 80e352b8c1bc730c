// Watches one cluster through a monitor's socket, and opens it again when it drops.

import { Boards } from "./boards.js";
import { Refusal, byId, field, get, onSubmit, openSocket, reason } from "./dom.js";
import { Speaker } from "./speaker.js";
import { Wall } from "./wall.js";

const LONGEST_WAIT_MS = 15_000;

const wall = new Wall();
/** @type {{speaker: Speaker, stop: () => void} | undefined} */
let watching;

/** @param {string} text */
function showState(text, live = false) {
  byId("state").textContent = text;
  byId("state").classList.toggle("live", live);
}

/** @param {string} text */
const showOutcome = (text) => void (byId("said").textContent = text);

/** @param {import("./dom.js").Cluster} cluster */
function watch(cluster) {
  watching?.stop();
  wall.clear();
  const [boards, speaker] = [new Boards(cluster), new Speaker(cluster, showOutcome)];
  let [stopped, wait] = [false, 0];
  /** @type {WebSocket} */
  let socket;

  const stop = () => {
    stopped = true;
    socket.close();
    boards.stop();
    speaker.leave();
  };
  const connect = () => {
    socket = openSocket(cluster, { role: "monitor" });
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      if (frame.kind === "message") wall.add(frame);
      else if (frame.kind === "presence") wall.notePresence(frame);
      else if (frame.kind === "board") boards.reload(frame.board);
      else if (frame.kind === "ready") {
        wait = 0;
        showState("Live", true);
        wall.setRoster(frame.online, frame.proved ?? {});
        boards.reload();
      }
    };
    socket.onclose = async () => {
      if (stopped) return;
      wall.setRoster([], {});
      showState("Reconnecting");
      // A browser does not say why a socket was refused, so ask.
      const gone = await get(`v1/clusters/${cluster.id}`, cluster.token).then(
        () => false,
        (error) => error instanceof Refusal && error.code === "not_found",
      );
      if (gone && !stopped) return showState("Closed: the cluster was deleted, or its token replaced");
      wait = Math.min(wait * 2 + 500, LONGEST_WAIT_MS);
      setTimeout(() => stopped || connect(), wait * (0.5 + Math.random() / 2));
    };
  };
  connect();
  watching = { speaker, stop };
}

async function watchTyped() {
  const [name, token, refusal] = [field("cluster").value.trim(), field("token").value.trim(), byId("refusal")];
  try {
    // A token in the wrong field would travel in a path.
    if (/[ac]k_/.test(name)) throw new Error("that is a token; it belongs in the second field");
    const { cluster } = await get(`v1/clusters/${encodeURIComponent(name)}`, token);
    [refusal.hidden, byId("view").hidden] = [true, false];
    byId("view").nextElementSibling?.removeAttribute("hidden");
    watch({ id: cluster.id, token });
  } catch (error) {
    const unknown = error instanceof Refusal && error.code === "not_found";
    refusal.textContent = `Cannot watch it: ${unknown ? "there is no such cluster, or it needs another token" : reason(error)}.`;
    refusal.hidden = false;
  }
}

onSubmit("say", async () => {
  try {
    await watching?.speaker.say(field("handle").value.trim(), field("text").value);
    field("text").value = "";
  } catch (error) {
    showOutcome(reason(error));
  }
});

const id = byId("view").dataset.cluster;
if (id) {
  watch({ id, token: "" });
} else {
  onSubmit("open", watchTyped);
  field("cluster").value = new URLSearchParams(location.search).get("cluster") ?? "";
}
