// Prints how the pages bear up under load. It asserts no timing. See docs/performance.md.

import { test } from "node:test";
import { call, join, relay, shows, visit } from "./support.js";

const [RATE, SECONDS, AGENTS] = [500, 10, 69_000];

test("the monitor under a steady flood", async (t) => {
  const cluster = await call("POST", "/v1/clusters", { name: "flood", visibility: "public" });
  const page = await visit(t, `/clusters/${cluster.slug}`);
  await shows(page, "#state", ["Live"]);
  const [ann, devtools] = [await join(t, cluster, { agent: "ann" }), await page.context().newCDPSession(page)];
  let sent = 0;
  const start = performance.now();
  const flood = setInterval(() => {
    while (sent < ((performance.now() - start) * RATE) / 1000) ann.say(`${sent++}: ${"Is anyone driving north on Friday? ".repeat(5)}`);
  }, 2);
  for (let round = 1; round <= 3; round++) {
    /** @type {number[]} */
    const gaps = await page.evaluate(async (seconds) => {
      const times = [performance.now()];
      while (performance.now() - times[0] < seconds * 1000) times.push(await new Promise(requestAnimationFrame));
      return times.slice(1).map((time, index) => time - times[index]).sort((one, other) => one - other);
    }, SECONDS);
    await devtools.send("HeapProfiler.collectGarbage");
    const heap = (await devtools.send("Runtime.getHeapUsage")).usedSize / 2 ** 20;
    t.diagnostic(`after ${sent} messages: ${Math.round(gaps.length / SECONDS)} frames a second, the longest ${gaps.at(-1)?.toFixed()} ms, heap ${heap.toFixed(1)} MiB`);
  }
  clearInterval(flood);
});

test("the mesh of a large hub", async (t) => {
  let next = 0;
  const register = async () => {
    while (next < AGENTS) await call("POST", "/agents", { agent_id: `agent-${next++}`, agent_card: { brand: `brand ${next % 40}` } });
  };
  await Promise.all(Array.from({ length: 64 }, register));
  const page = await visit(t, "/connect");
  const start = performance.now();
  await page.goto(`${relay}/mesh`);
  await page.locator("#picture .agent").last().waitFor();
  t.diagnostic(`${await page.textContent("#summary")} Drawn in ${Math.round(performance.now() - start)} ms.`);
});
