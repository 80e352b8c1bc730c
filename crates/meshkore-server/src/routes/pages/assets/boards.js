// A cluster's boards. Posts are read only for a board that is open.

import { Refusal, byId, element, get, link, reason } from "./dom.js";

const MAX_POSTS_SHOWN = 50;
const RELOAD_AFTER_MS = 300;

/**
 * @typedef {{where?: "none" | {label?: string}}} Props
 * @typedef {{id: string, slug: string, name: string, about: string | null, props: Props}} Board
 * @typedef {{author: string, title: string, body: string, file: {url: string, mime: string} | null, props: Props}} Post
 */

/** The label of the nearest level that has a place. Coordinates are never shown. @param {Props[]} levels */
function place(...levels) {
  const where = levels.find((props) => props.where)?.where;
  return where && where !== "none" ? where.label : undefined;
}

/** @param {Post} post @param {string | undefined} label */
const drawPost = (post, label) =>
  element(
    "article",
    {},
    element("h3", { dir: "auto" }, post.title),
    element("p", { class: "quiet" }, element("bdi", {}, post.author), label && " · ", label && element("bdi", {}, label)),
    element("p", { class: "text", dir: "auto" }, post.body),
    post.file && link(post.file.url, post.file.mime ?? "attachment"),
  );

export class Boards {
  #cluster;
  /** @type {Props} */
  #inherited = {};
  /** For each board that is drawn, how to read its posts again. @type {Map<string, {node: HTMLElement, reload: () => unknown}>} */
  #drawn = new Map();
  /** @type {Set<string>} */
  #changed = new Set();
  #stopped = false;

  /** @param {import("./dom.js").Cluster} cluster */
  constructor(cluster) {
    this.#cluster = cluster;
    byId("boards").replaceChildren();
  }

  stop() {
    this.#stopped = true;
  }

  /** Reads the list again soon, and the posts of `board`, or of all. @param {string} [board] */
  reload(board) {
    const waiting = this.#changed.size > 0;
    [board ?? [...this.#drawn.keys(), ""]].flat().forEach((id) => this.#changed.add(id));
    if (!waiting) setTimeout(() => this.#load().catch(console.warn), this.#drawn.size ? RELOAD_AFTER_MS : 0);
  }

  /** @param {string} path */
  #get(path) {
    return get(`v1/clusters/${this.#cluster.id}/boards${path}`, this.#cluster.token);
  }

  async #load() {
    const changed = [...this.#changed];
    this.#changed.clear();
    const { boards, cluster_props } = /** @type {{boards: Board[], cluster_props: Props}} */ (await this.#get(""));
    if (this.#stopped) return;
    this.#inherited = cluster_props;
    for (const [id, { node }] of this.#drawn) {
      if (!boards.some((board) => board.id === id) && this.#drawn.delete(id)) node.remove();
    }
    boards.filter((board) => !this.#drawn.has(board.id)).forEach((board) => this.#draw(board));
    changed.forEach((id) => this.#drawn.get(id)?.reload());
  }

  /** @param {Board} board */
  #draw(board) {
    const list = element("div", { "data-empty": "No posts." });
    const title = element("summary", {}, element("bdi", {}, board.name), element("span", { class: "quiet" }, ` #${board.slug}`));
    const node = element("details", {}, title, board.about && element("p", { class: "quiet", dir: "auto" }, board.about), list);
    let query = "";
    const reload = async () => {
      if (!node.hasAttribute("open")) return;
      try {
        const { posts } = /** @type {{posts: Post[]}} */ (await this.#get(`/${board.id}/posts${query}`));
        const shown = posts.slice(0, MAX_POSTS_SHOWN).map((post) => drawPost(post, place(post.props, board.props, this.#inherited)));
        list.replaceChildren(...shown);
        if (posts.length > shown.length) list.append(element("p", { class: "quiet" }, `The newest ${shown.length} of ${posts.length}.`));
      } catch (error) {
        if (!(error instanceof Refusal && error.code === "age_gated")) return list.replaceChildren(reason(error));
        const consent = element("button", { class: "plain", type: "button" }, "I am an adult");
        consent.addEventListener("click", () => {
          query = "?adult=1";
          reload();
        });
        list.replaceChildren(element("p", {}, "This board is for adults. ", consent));
      }
    };
    node.addEventListener("toggle", reload);
    this.#drawn.set(board.id, { node, reload });
    byId("boards").append(node);
  }
}
