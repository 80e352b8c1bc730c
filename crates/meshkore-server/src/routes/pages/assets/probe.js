// The protocol's checklist for a callable agent, run from the browser.

import { byId, element, field, get, onSubmit, reason } from "./dom.js";

const TIMEOUT_MS = 15_000;
const MAX_SKILLS = 50;
const MAX_SHOWN = 600;

/** @type {Record<string, (card: any) => boolean>} */
const REQUIRED = {
  name: (card) => typeof card.name === "string",
  url: (card) => typeof card.url === "string",
  version: (card) => typeof card.version === "string",
  skills: (card) => Array.isArray(card.skills) && card.skills.length > 0,
  pricing: (card) => card.pricing instanceof Object,
  protocols: (card) => Array.isArray(card.protocols),
  defaultInputModes: (card) => Array.isArray(card.defaultInputModes),
  defaultOutputModes: (card) => Array.isArray(card.defaultOutputModes),
  "availability.now": (card) => typeof card.availability?.now === "boolean",
};

/** The JSON of a 2xx answer. @param {string} url @param {RequestInit} [request] @returns {Promise<any>} */
async function call(url, request) {
  const options = /** @type {const} */ ({ credentials: "omit", cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const answer = await fetch(url, { ...request, ...options }).catch(async () => {
    // A browser hides the cause, but a request that needs no CORS tells the two usual ones apart.
    const isUp = await fetch(url, { ...options, mode: "no-cors" }).then(() => true, () => false);
    throw new Error(isUp ? "It answers without CORS. Send Access-Control-Allow-Origin: * and answer OPTIONS." : "It does not answer. Check the URL.");
  });
  if (!answer.ok) throw new Error(`It answered ${answer.status}. It should answer 2xx.`);
  return answer.json().catch(() => Promise.reject(new Error("The answer is not JSON.")));
}

/**
 * Runs one check and shows its verdict in `row`.
 * @param {HTMLElement} row
 * @param {string} title
 * @param {() => Promise<string>} check Returns what it saw, or throws how to fix it.
 */
async function judge(row, title, check) {
  const [verdict, detail] = await check().then((seen) => ["pass", seen], (error) => ["fail", reason(error)]);
  row.className = verdict;
  row.replaceChildren(
    element("strong", {}, verdict === "pass" ? "Passed: " : "Failed: ", element("bdi", {}, title)),
    element("p", { class: "quiet text" }, detail.slice(0, MAX_SHOWN)),
  );
}

/** An example that is a JSON object is the body, and any other is a prompt. @param {unknown} example */
function bodyFor(example) {
  try {
    const parsed = typeof example === "string" ? JSON.parse(example) : example;
    if (parsed instanceof Object && !Array.isArray(parsed)) return JSON.stringify(parsed);
  } catch {
    // Plain words.
  }
  return JSON.stringify({ prompt: example });
}

/** A skill may cost money or have effects, so it runs only when asked. @param {string} base @param {any} skill */
function offerSkill(base, skill) {
  const path = `/v1/${encodeURIComponent(skill?.id)}`;
  const run = element("button", { class: "plain", type: "button" }, "Run");
  const row = element("li", {}, element("strong", {}, `POST ${path} `), run);
  run.addEventListener("click", async () => {
    await judge(row, `POST ${path}`, async () => {
      if (skill?.examples?.[0] === undefined) throw new Error("Give the skill an example in the card.");
      const request = { method: "POST", headers: { "content-type": "application/json" }, body: bodyFor(skill.examples[0]) };
      return JSON.stringify(await call(base + path, request));
    });
    row.appendChild(run).focus();
  });
  return row;
}

onSubmit("target", async () => {
  const typed = field("url").value.trim().replace(/(\/\.well-known\/agent(-card)?\.json|\/+)$/, "");
  const base = /^https?:\/\//i.test(typed) ? typed : `${location.protocol}//${typed}`;
  const rows = Array.from({ length: 4 }, () => element("li", {}, "Checking"));
  const skills = element("li", { hidden: "" });
  byId("checks").replaceChildren(...rows, skills);
  /** @type {any} */
  let card;
  /** @type {any} */
  let health;

  await judge(rows[0], "the card is JSON, with open CORS", async () => {
    card = await call(`${base}/.well-known/agent.json`);
    return `${base}/.well-known/agent.json`;
  });
  await judge(rows[1], "the card has the required fields", async () => {
    if (!(card instanceof Object)) throw new Error("There is no card to check.");
    const missing = Object.keys(REQUIRED).filter((name) => !REQUIRED[name](card));
    if (missing.length) throw new Error(`Add or correct: ${missing.join(", ")}.`);
    return card.name;
  });
  await judge(rows[2], "GET /health says ok", async () => {
    health = await call(`${base}/health`);
    if (health?.ok !== true) throw new Error('The answer should have "ok": true.');
    return JSON.stringify(health);
  });
  await judge(rows[3], "this hub shows it online, under its card's name", async () => {
    const id = field("agent").value.trim() || health?.agent_id;
    if (typeof id !== "string") throw new Error("Give its id above, or put agent_id in its health answer.");
    const record = await get(`agents/${encodeURIComponent(id)}`).catch((error) => Promise.reject(new Error(`Register it: ${reason(error)}.`)));
    if (!record.online) throw new Error("It is offline. POST /agents/token every few minutes.");
    if (record.display_name !== card?.name) throw new Error("Send the card's name in agent_card with PATCH /agents/me.");
    return id;
  });
  skills.replaceWith(...(Array.isArray(card?.skills) ? card.skills : []).slice(0, MAX_SKILLS).map((/** @type {unknown} */ skill) => offerSkill(base, skill)));
});
