// What the pages' scripts share. Strangers' text enters a page only through `element`, as text nodes.

/** Where this relay's paths start. */
export const root = new URL("..", import.meta.url);

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {Element} E
 * @param {E} made
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {E}
 */
export function fill(made, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children.flatMap((child) => child || []));
  return made;
}

/** @param {string} tag @param {Record<string, string>} attributes @param {Child[]} children */
export const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id @param {() => unknown} action */
export function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/**
 * A link if `address` is of the web, and else plain text. It names the host, so it cannot pass for another.
 * @param {unknown} address
 * @param {string} label
 */
export function link(address, label) {
  const url = typeof address === "string" ? URL.parse(address) : null;
  if (!url || !["http:", "https:"].includes(url.protocol)) return element("span", { class: "quiet" }, `${label} (no link)`);
  return element("a", { href: url.href, rel: "nofollow noopener ugc", target: "_blank" }, element("bdi", {}, label), ` at ${url.host}`);
}

/** A refusal by the relay. */
export class Refusal extends Error {
  /** @param {{error?: string, detail?: string}} body */
  constructor(body) {
    super(body.detail);
    this.code = body.error;
  }
}

/**
 * @param {string} path
 * @param {string} [token] A cluster's. It travels in a header, never in the URL.
 * @returns {Promise<any>}
 */
export async function get(path, token) {
  const answer = await fetch(new URL(path, root), { headers: token ? { "x-cluster-token": token } : {} });
  const body = await answer.json();
  if (!answer.ok) throw new Refusal(body);
  return body;
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** @typedef {{id: string, token: string}} Cluster */

/** @param {Cluster} cluster @param {Record<string, string>} query */
export function openSocket({ id, token }, query) {
  const url = new URL(`v1/clusters/${id}/ws?${new URLSearchParams(token ? { ...query, token } : query)}`, root);
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url);
}
