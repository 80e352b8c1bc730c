// Draws the relay's bounded picture: clusters in the middle, and agents around them in a wedge for each brand.

import { byId, element, fill, get, reason, root } from "./dom.js";

const REFRESH_MS = 5000;
const [INNER, OUTER] = [300, 475];
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const MAX_BRANDS_SHOWN = 20;
/** Up to this many, agents have room for their names. */
const MAX_NAMED = 14;

/**
 * @typedef {{id: string, name: string, brand: string | null, online: boolean, verified: boolean}} Agent
 * @typedef {{slug: string, name: string | null, online: number}} Cluster
 * @typedef {{agents: Agent[], clusters: Cluster[], agent_count: number, online_count: number}} Picture
 */

/** @param {string} tag @param {Record<string, string>} attributes @param {import("./dom.js").Child[]} children */
const shape = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string | null} brand */
function colour(brand) {
  if (!brand) return "oklch(0.64 0.02 150)";
  const hash = [...brand].reduce((hash, letter) => Math.imul(hash ^ (letter.codePointAt(0) ?? 0), 16777619) >>> 0, 2166136261);
  return `oklch(0.68 0.16 ${hash % 360})`;
}

/** @param {number} radius @param {number} angle */
const at = (radius, angle) => `translate(${radius * Math.sin(angle)} ${-radius * Math.cos(angle)})`;

/** @param {string} text */
const short = (text) => ([...text].length > 14 ? `${[...text].slice(0, 13).join("")}…` : text);

/** Spread evenly over the band, in clockwise order. @param {number} count */
function spots(count) {
  const spot = (/** @type {number} */ index) =>
    count <= MAX_NAMED
      ? { radius: (INNER + OUTER) / 2, angle: (2 * Math.PI * index) / count }
      : { radius: Math.sqrt(INNER ** 2 + ((OUTER ** 2 - INNER ** 2) * (index + 0.5)) / count), angle: (index * GOLDEN_ANGLE) % (2 * Math.PI) };
  return Array.from({ length: count }, (_, index) => spot(index)).sort((one, other) => one.angle - other.angle);
}

/** @param {Agent[]} agents */
function drawAgents(agents) {
  const sorted = agents.toSorted((one, other) => (one.brand ?? "").localeCompare(other.brand ?? "") || one.id.localeCompare(other.id));
  const size = Math.min(22, 190 / Math.sqrt(agents.length));
  return spots(agents.length).map(({ radius, angle }, index) => {
    const { id, name, brand, online, verified } = sorted[index];
    return shape(
      "a",
      { href: new URL(`agent/${id}`, root).href, transform: at(radius, angle), class: `agent ${online ? "" : "offline"} ${verified ? "verified" : ""}` },
      shape("title", {}, `${name} (${id}), ${online ? "online" : "offline"}`),
      shape("circle", { r: String(size), fill: colour(brand) }),
      agents.length <= MAX_NAMED && shape("text", { y: "50" }, short(name)),
    );
  });
}

/** The first in the centre, and the others around it. @param {Cluster[]} clusters */
function drawClusters(clusters) {
  return clusters.map(({ slug, name, online }, index) =>
    shape(
      "a",
      { href: new URL(`clusters/${slug}`, root).href, transform: at(index ? 205 : 0, (2 * Math.PI * index) / Math.max(clusters.length - 1, 1)), class: `cluster ${online ? "" : "offline"}` },
      shape("title", {}, `${name ?? slug}, ${online} here`),
      shape("circle", { r: index ? "28" : "46", class: "ring" }),
      shape("text", { y: "7" }, String(online)),
      (index === 0 || clusters.length <= 8) && shape("text", { y: index ? "55" : "75" }, short(name ?? slug)),
    ),
  );
}

/** @param {Agent[]} agents */
function drawBrands(agents) {
  const brands = [...Map.groupBy(agents, (agent) => agent.brand)].sort(([, one], [, other]) => other.length - one.length);
  return brands.slice(0, MAX_BRANDS_SHOWN).map(([brand, members]) => {
    const swatch = element("span", { class: "swatch" });
    swatch.style.background = colour(brand);
    return element("li", {}, swatch, element("bdi", {}, brand || "No brand"), element("span", { class: "quiet" }, String(members.length)));
  });
}

let drawn = "";

/** @param {Picture} picture */
function draw(picture) {
  const { agents, clusters, agent_count, online_count } = picture;
  const part = agents.length < agent_count ? ` ${agents.length} are drawn, the online first.` : "";
  byId("summary").textContent = `Agents on this hub: ${agent_count.toLocaleString()}. Online: ${online_count.toLocaleString()}.${part}`;
  if (drawn === (drawn = JSON.stringify([agents, clusters]))) return;
  const focused = document.activeElement?.closest("#picture a")?.getAttribute("href");
  const links = [...drawClusters(clusters), ...drawAgents(agents)];
  byId("picture").replaceChildren(shape("circle", { r: String(INNER - 22), class: "orbit" }), ...links);
  links.find((link) => link.getAttribute("href") === focused)?.focus();
  byId("brands").replaceChildren(...drawBrands(agents));
}

async function refresh() {
  try {
    if (!document.hidden || !drawn) draw(await get("mesh.json"));
  } catch (error) {
    byId("summary").textContent = `The relay does not answer: ${reason(error)}`;
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
