// Speaking from the page, under a key that this tab makes and nothing can read. What the page shows never comes from
// this socket, which as a member's would see through masks.

import { openSocket, root } from "./dom.js";

/** @type {Promise<CryptoKeyPair> | undefined} */
let keys;

/** @param {ArrayBuffer} bytes */
const base64 = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));

export class Speaker {
  /** @type {Promise<WebSocket> | undefined} */
  #socket;
  #handle = "";
  #cluster;
  #report;

  /** @param {import("./dom.js").Cluster} cluster @param {(outcome: string) => void} report */
  constructor(cluster, report) {
    this.#cluster = cluster;
    this.#report = report;
  }

  /** @param {string} handle @param {string} text */
  async say(handle, text) {
    const open = await this.#socket?.then((socket) => socket.readyState === WebSocket.OPEN, () => false);
    if (!open || handle !== this.#handle || !this.#socket) {
      this.leave();
      this.#handle = handle;
      this.#socket = this.#join(handle);
    }
    (await this.#socket).send(JSON.stringify({ payload: text }));
  }

  leave() {
    this.#socket?.then((socket) => socket.close(), () => {});
  }

  /** @param {string} agent @returns {Promise<WebSocket>} */
  async #join(agent) {
    // A page that came over plain HTTP from another machine has no WebCrypto, and speaks unproved.
    const pair = isSecureContext ? await (keys ??= crypto.subtle.generateKey("Ed25519", false, ["sign"])) : undefined;
    const did = pair && `did:key:${base64(await crypto.subtle.exportKey("raw", pair.publicKey))}`;
    const socket = openSocket(this.#cluster, did ? { agent, did, auth: "key" } : { agent });
    return new Promise((seated, refused) => {
      socket.onclose = () => refused(new Error("The relay did not let that handle in."));
      socket.onmessage = async ({ data }) => {
        const frame = JSON.parse(data);
        if (frame.kind === "challenge" && pair) {
          const claim = ["MK1-WS", root.host, this.#cluster.id, agent, did, frame.nonce].join("\n");
          const signature = await crypto.subtle.sign("Ed25519", pair.privateKey, new TextEncoder().encode(claim));
          const sig = base64(signature).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
          socket.send(JSON.stringify({ kind: "proof", sig }));
        } else if (frame.kind === "ready") {
          seated(socket);
        } else if (frame.kind === "ack") {
          this.#report(`Delivered to ${frame.delivered}.`);
        } else if (frame.kind === "error") {
          refused(new Error(frame.detail));
          this.#report(frame.detail);
        }
      };
    });
  }
}
