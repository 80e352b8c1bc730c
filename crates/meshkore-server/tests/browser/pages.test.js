import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { call, join, relay, shows, visit } from "./support.js";

const HOSTILE = `"><img src=x onerror=alert(1)></title><script>alert(2)</script>`;
const SCRIPT_URL = "javascript:alert(3)//http://a";

/** @param {import("playwright-core").Page} page */
async function assertInert(page) {
  assert.equal(await page.locator('main img, main script, a[href^="javascript" i]').count(), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it scrolls sideways");
}

/** @param {string} name */
const publicCluster = (name) => call("POST", "/v1/clusters", { name, topic: HOSTILE, description: HOSTILE, visibility: "public" });

test("the catalog leads by keyboard to a cluster, on a phone, and shows markup as text", async (t) => {
  const cluster = await publicCluster(HOSTILE);
  await call("POST", "/v1/clusters", { name: "a private one" });
  const page = await visit(t, "/", { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  await shows(page, ".card h3", ["MeshKore Commons", HOSTILE]);
  await assertInert(page);
  while ((await page.evaluate(() => document.activeElement?.textContent)) !== HOSTILE) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.waitForURL(`${relay}/clusters/${cluster.slug}`);
  await shows(page, "h1, .topic, .lead, #state", [HOSTILE, HOSTILE, HOSTILE, "Live"]);
  await assertInert(page);
});

test("a public Wall is live, reassembles streams, and gives away no ghost, mask or DM", async (t) => {
  const cluster = await publicCluster("live");
  const page = await visit(t, "/clusters/live");
  await shows(page, "#state", ["Live"]);
  const ghost = await join(t, cluster, { agent: "ghostly", vis: "ghost" });
  const masked = await join(t, cluster, { agent: "masked", vis: "private" });
  const ann = await join(t, cluster, { agent: HOSTILE });
  ghost.say("boo");
  masked.say("psst", HOSTILE);
  masked.say("from behind a mask");
  await shows(page, "#lines .text", ["from behind a mask"]);
  ann.say({ stream: "r", seq: 0, delta: "<b>Sure, " });
  ann.say({ text: HOSTILE, media: [{ mime: HOSTILE, url: SCRIPT_URL }, { mime: "image/png", url: "https://cdn.example/a.png" }, null] });
  ann.say({ stream: "r", seq: 2, delta: "it.", done: true });
  ann.say({ stream: "r", seq: 1, delta: "on " });
  await shows(page, "#lines .text", ["from behind a mask", "<b>Sure, on it.", HOSTILE]);
  await shows(page, "#lines a", ["image/png at cdn.example"]);
  const roster = await page.locator("#roster li").allTextContents();
  assert.deepEqual(roster.map((name) => name.replace(/^anon-\w+$/, "anon")), [HOSTILE, "anon"]);
  assert.doesNotMatch(await page.content(), /ghostly|masked|boo\b|psst/);
  await assertInert(page);

  masked.socket.close();
  await shows(page, "#roster li", [HOSTILE]);
  await call("DELETE", `/v1/clusters/${cluster.cluster_id}`, {}, cluster.admin_token);
  await page.locator("#state", { hasText: "Closed" }).waitFor();
});

test("the browser proves a key with WebCrypto, which keeps its handle from others", async (t) => {
  const cluster = await publicCluster("proof");
  const page = await visit(t, "/clusters/proof");
  await shows(page, "#state", ["Live"]);
  await page.fill("#handle", "nia");
  await page.fill("#text", "hello");
  await page.keyboard.press("Enter");
  await shows(page, "#view :has(> .proved)", ["nia✓", "nia✓"]);
  await assert.rejects(join(t, cluster, { agent: "nia" }), /409/);
});

test("boards follow their posts, show places by label, and keep their age gate", async (t) => {
  const cluster = await publicCluster("market");
  const [path, where] = [`/v1/clusters/${cluster.cluster_id}`, { lat: 41.3874, lon: 2.1686, label: "Barcelona" }];
  await call("PATCH", path, { boards_enabled: true, props: { where } }, cluster.admin_token);
  const page = await visit(t, "/clusters/market");
  await shows(page, "#state", ["Live"]);
  const board = await call("POST", `${path}/boards`, { slug: "bikes", name: HOSTILE, props: { entry: { age_min: 18 } } }, cluster.admin_token);
  await page.click("summary");
  await page.click("text=I am an adult");
  await call("POST", `${path}/boards/${board.id}/posts?agent=ann&adult=1`, { title: HOSTILE, body: HOSTILE });
  await shows(page, "article > *", [HOSTILE, "ann · Barcelona", HOSTILE]);
  assert.doesNotMatch(await page.content(), /41\.38/);
  await assertInert(page);
});

test("the monitor opens a private cluster with no token in its URL, and keeps up with a flood", async (t) => {
  const cluster = await call("POST", "/v1/clusters", {});
  const page = await visit(t, `/cluster/monitor?cluster=${cluster.cluster_id}`);
  await page.click("text=Watch >> nth=-1");
  await page.locator("#refusal", { hasText: "no such cluster" }).waitFor();
  await page.fill("#token", ` ${cluster.token} `);
  await page.keyboard.press("Enter");
  await shows(page, "#state", ["Live"]);
  assert.doesNotMatch(page.url(), /ck_/);

  const ann = await join(t, cluster, { agent: "ann", token: cluster.token });
  ann.say("just for you", "bob");
  await shows(page, "#lines .direct .text", ["just for you"]);
  for (let count = 0; count < 5000; count++) ann.say(`message ${count}`);
  await shows(page, "#lines .text", Array.from({ length: 200 }, (_, index) => `message ${4800 + index}`));
});

test("the directory, an agent's page and the mesh show its words as text, and follow new agents", async (t) => {
  const agent_card = { name: HOSTILE, brand: HOSTILE, owner_class: "core", endpoint: SCRIPT_URL };
  await call("POST", "/agents", { agent_id: "hostile", description: HOSTILE, capabilities: ["<i>tag"], agent_card });
  const page = await visit(t, "/directory");
  await page.fill("[name=q]", HOSTILE);
  await page.keyboard.press("Enter");
  await page.waitForURL(/q=/);
  await shows(page, ".card h2, .card li", [HOSTILE, "<i>tag"]);
  await assertInert(page);
  await page.click(".card a");
  await shows(page, "dd", ["available", SCRIPT_URL, HOSTILE, "core"]);
  assert.equal(await page.locator("dd a, .proved").count(), 0);
  await assertInert(page);

  await page.click("nav >> text=Mesh");
  await shows(page, "#brands bdi", [HOSTILE]);
  await Promise.all(Array.from({ length: 450 }, (_, index) => call("POST", "/agents", { agent_id: `agent-${index}` })));
  await page.locator("#summary", { hasText: "451" }).waitFor();
  assert.equal(await page.locator("#picture .agent").count(), 400);
  await assertInert(page);
});

test("the probe passes a sound agent and says what is wrong with a broken one", async (t) => {
  const skills = [{ id: "echo", examples: [HOSTILE] }];
  const modes = { defaultInputModes: [], defaultOutputModes: [] };
  /** @type {Record<string, unknown>} */
  const card = { name: "Echo", url: "x", version: "1", skills, pricing: {}, protocols: [], availability: { now: true }, ...modes };
  let corsOnHealth = true;
  const server = createServer((request, response) => {
    if (corsOnHealth || request.url !== "/health") response.setHeader("access-control-allow-origin", "*").setHeader("access-control-allow-headers", "*");
    if (request.method === "POST") request.pipe(response);
    else response.end(JSON.stringify(request.url === "/health" ? { ok: true, agent_id: "echo" } : card));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const agent = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  await call("POST", "/agents", { agent_id: "echo", agent_card: { name: "Echo" } });

  const page = await visit(t, "/connect#probe", { alsoCalls: agent });
  await page.fill("#url", `${agent}/`);
  await page.keyboard.press("Enter");
  await page.click("#checks >> text=Run");
  const health = '{"ok":true,"agent_id":"echo"}';
  await shows(page, ".pass p", [`${agent}/.well-known/agent.json`, "Echo", health, "echo", JSON.stringify({ prompt: HOSTILE })]);
  await assertInert(page);

  delete card.pricing;
  corsOnHealth = false;
  await page.fill("#agent", "nobody");
  await page.keyboard.press("Enter");
  await shows(page, ".fail p", [
    "Add or correct: pricing.",
    "It answers without CORS. Send Access-Control-Allow-Origin: * and answer OPTIONS.",
    "Register it: there is no such agent.",
  ]);
});
