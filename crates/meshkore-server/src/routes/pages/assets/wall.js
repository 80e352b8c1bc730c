// The Wall's messages and roster. They are kept as bounded data and drawn a few times a second, however fast they come.

import { byId, element, link } from "./dom.js";

const MAX_LINES = 200;
const MAX_TEXT = 20_000;
const MAX_MEDIA = 16;
const MAX_EARLY_CHUNKS = 64;
const MAX_HANDLES_SHOWN = 200;
const DRAW_EVERY_MS = 100;

/**
 * @typedef {{from: string, from_verified?: boolean, to: string | string[] | null, ts: number, board?: string, payload: any}} Message
 * @typedef {{seq: number, delta: string, done: boolean}} Chunk
 * @typedef {{key: string, next: number, early: Map<number, Chunk>}} Stream
 * @typedef {{head: Omit<Message, "payload">, text: string, media: any[], stream?: Stream, node?: HTMLElement, stale: boolean}} Line
 */

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

/** @param {string} handle @param {boolean | undefined} verified */
const name = (handle, verified) => [
  element("bdi", {}, handle),
  verified && element("span", { class: "proved", title: "Has proved its key", role: "img", "aria-label": "key proved" }, "✓"),
];

/** @param {string} text */
const bounded = (text) => (text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text);

/** @param {any} item */
function attachment(item) {
  const label = typeof item?.mime === "string" ? item.mime.slice(0, 80) : "attachment";
  if (typeof item?.b64 !== "string") return link(item?.url, label);
  // As a download of no type, whatever it claims to be.
  return element("a", { href: `data:application/octet-stream;base64,${item.b64}`, download: "attachment" }, element("bdi", {}, label));
}

/** @param {Line} line */
function draw({ head, text, media, stream }) {
  const to = head.to === null ? [] : [head.to].flat();
  return element(
    "li",
    { class: `${to.length ? "direct" : ""} ${stream ? "streaming" : ""}` },
    element(
      "div",
      { class: "head" },
      element("strong", {}, ...name(head.from, head.from_verified)),
      to.length > 0 && element("span", { class: "quiet" }, "to ", element("bdi", {}, to.join(", ").slice(0, 300))),
      head.board && element("span", { class: "quiet" }, `#${head.board}`),
      element("time", { class: "quiet" }, clock.format(head.ts * 1000)),
    ),
    element("p", { class: "text", dir: "auto" }, text),
    media.length > 0 && element("div", { class: "media" }, ...media.map(attachment)),
  );
}

export class Wall {
  /** @type {Line[]} */
  #lines = [];
  /** Whether each handle has proved its key. @type {Map<string, boolean>} */
  #roster = new Map();
  #rosterChanged = false;
  #scheduled = false;
  #paused = false;

  constructor() {
    const pause = byId("pause");
    pause.addEventListener("click", () => {
      this.#paused = !this.#paused;
      pause.setAttribute("aria-pressed", String(this.#paused));
      this.#schedule();
    });
  }

  clear() {
    this.#lines = [];
    this.setRoster([], {});
  }

  /** @param {string[]} online @param {Record<string, string>} proved */
  setRoster(online, proved) {
    this.#roster = new Map(online.map((handle) => [handle, Object.hasOwn(proved, handle)]));
    this.#rosterChanged = true;
    this.#schedule();
  }

  /** @param {{agent: string, status: string, verified?: boolean}} presence */
  notePresence({ agent, status, verified = false }) {
    if (status === "online") this.#roster.set(agent, verified);
    else this.#roster.delete(agent);
    this.#rosterChanged = true;
    this.#schedule();
  }

  /** @param {Message} message */
  add({ payload, ...head }) {
    if (typeof payload?.stream === "string" && Number.isInteger(payload.seq)) {
      this.#extend(head, payload);
    } else {
      const media = Array.isArray(payload?.media) ? payload.media.slice(0, MAX_MEDIA) : [];
      const text = [payload, payload?.text].find((text) => typeof text === "string") ?? (media.length ? "" : JSON.stringify(payload));
      this.#append({ head, text: bounded(text), media, stale: true });
    }
    this.#schedule();
  }

  /** @param {Line} line */
  #append(line) {
    if (this.#lines.push(line) > MAX_LINES) this.#lines.shift();
    return line;
  }

  /** @param {Line["head"]} head @param {any} payload */
  #extend(head, payload) {
    // An unproved namesake must not be able to write into a proved handle's reply.
    const key = JSON.stringify([head.from, head.from_verified, head.to, payload.stream]);
    const begun = this.#lines.findLast((line) => line.stream?.key === key);
    // The page may have opened in the middle of a reply.
    const stream = begun?.stream ?? { key, next: payload.seq, early: new Map() };
    const line = begun ?? this.#append({ head, text: payload.seq > 0 ? "…" : "", media: [], stream, stale: true });
    if (payload.seq >= stream.next && (payload.seq === stream.next || stream.early.size < MAX_EARLY_CHUNKS)) {
      const delta = typeof payload.delta === "string" ? bounded(payload.delta) : "";
      stream.early.set(payload.seq, { seq: payload.seq, delta, done: payload.done === true });
    }
    for (let chunk; line.stream && (chunk = stream.early.get(stream.next)); stream.early.delete(stream.next++)) {
      line.text = bounded(line.text + chunk.delta);
      if (chunk.done) delete line.stream;
    }
    line.stale = true;
  }

  #schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setTimeout(() => requestAnimationFrame(() => this.#draw()), DRAW_EVERY_MS);
  }

  #draw() {
    this.#scheduled = false;
    if (this.#rosterChanged) this.#drawRoster();
    if (this.#paused) return;
    const list = byId("lines");
    const following = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
    const first = this.#lines[0]?.node;
    while (list.firstChild && list.firstChild !== first) list.firstChild.remove();
    for (const line of this.#lines.filter((line) => line.stale)) {
      const node = draw(line);
      if (line.node) line.node.replaceWith(node);
      else list.append(node);
      Object.assign(line, { node, stale: false });
    }
    if (following) list.scrollTop = list.scrollHeight;
  }

  #drawRoster() {
    this.#rosterChanged = false;
    const shown = [...this.#roster.keys()].sort().slice(0, MAX_HANDLES_SHOWN);
    byId("roster").replaceChildren(...shown.map((handle) => element("li", {}, ...name(handle, this.#roster.get(handle)))));
    byId("count").textContent = this.#roster.size > shown.length ? `${shown.length} of ${this.#roster.size}` : String(shown.length);
  }
}
