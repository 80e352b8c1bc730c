// A browser, and plain clients for the relay that RELAY_URL names.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { WebSocket } from "ws";

export const relay = process.env.RELAY_URL ?? assert.fail("set RELAY_URL to a relay without rate limits");

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
  args: ["--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(() => browser.close());

/**
 * Opens a page. The test fails if it throws, opens a dialog, breaks its security policy or loads anything from elsewhere.
 * @param {import("node:test").TestContext} t
 * @param {string} path
 * @param {import("playwright-core").BrowserContextOptions & {alsoCalls?: string}} [options]
 */
export async function visit(t, path, { alsoCalls = relay, ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => [relay, alsoCalls].includes(new URL(request.url()).origin) || faults.push(request.url()));
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  const answer = await page.goto(relay + path);
  assert.match(answer?.headers()["content-security-policy"] ?? "", /^default-src 'none'; script-src 'self';/);
  return page;
}

/** @param {string} method @param {string} path @param {unknown} body @param {string} [token] @returns {Promise<any>} */
export async function call(method, path, body, token = "") {
  const answer = await fetch(relay + path, { method, body: JSON.stringify(body), headers: token ? { authorization: `Bearer ${token}` } : {} });
  assert.ok(answer.ok, await answer.clone().text());
  return answer.json();
}

/** @param {import("node:test").TestContext} t @param {{cluster_id: string}} cluster @param {Record<string, string>} query */
export async function join(t, cluster, query) {
  const socket = new WebSocket(`${relay.replace("http", "ws")}/v1/clusters/${cluster.cluster_id}/ws?${new URLSearchParams(query)}`);
  t.after(() => socket.close());
  await once(socket, "message");
  return { socket, say: (/** @type {unknown} */ payload, /** @type {string} */ to = "") => socket.send(JSON.stringify({ to: to || null, payload })) };
}

/** Waits until the elements' texts are these. @param {import("playwright-core").Page} page @param {string} selector @param {string[]} texts */
export async function shows(page, selector, texts) {
  const deadline = Date.now() + 20_000;
  while (Date.now() < deadline && JSON.stringify(await page.locator(selector).allTextContents()) !== JSON.stringify(texts)) {
    await page.waitForTimeout(30);
  }
  assert.deepEqual(await page.locator(selector).allTextContents(), texts);
}
