// The least of a Wall that the workloads need: a roster, presence, broadcasts, direct messages and acks.

/**
 * @template Socket
 * @typedef {{id: string, members: Map<string, Socket>, seq: number}} Cluster
 */

/**
 * How a server writes to its sockets.
 * @template Socket
 * @typedef {object} Wire
 * @property {(socket: Socket, frame: string) => void} send
 * @property {(socket: Socket, frame: string) => void} forward Sends to another socket than the one that is being read.
 * @property {(cluster: Cluster<Socket>, frame: string, except?: Socket) => void} publish
 */

/** @template Socket */
export class Wall {
  /** @type {Map<string, Cluster<Socket>>} */
  #clusters = new Map();
  #wire;

  /** @param {Wire<Socket>} wire */
  constructor(wire) {
    this.#wire = wire;
  }

  /**
   * Who asks to join what.
   * @param {string} target
   */
  seat(target) {
    const url = new URL(target, "http://localhost");
    const id = url.pathname.split("/")[3];
    const cluster = this.#clusters.get(id) ?? { id, members: new Map(), seq: 0 };
    this.#clusters.set(id, cluster);
    return { cluster, agent: url.searchParams.get("agent") ?? "" };
  }

  /** @param {Socket} socket @param {{cluster: Cluster<Socket>, agent: string}} seat */
  join(socket, { cluster, agent }) {
    cluster.members.set(agent, socket);
    this.#wire.send(socket, JSON.stringify({ kind: "ready", you: agent, online: [...cluster.members.keys()] }));
    this.#wire.publish(cluster, JSON.stringify({ kind: "presence", agent, status: "online" }), socket);
  }

  /** @param {Socket} socket @param {{cluster: Cluster<Socket>, agent: string}} seat @param {string} text */
  speak(socket, { cluster, agent }, text) {
    const { to = null, payload } = read(text);
    const frame = JSON.stringify({ kind: "message", from: agent, to, ts: Math.floor(Date.now() / 1000), seq: ++cluster.seq, payload });
    const recipient = to === null ? undefined : cluster.members.get(to);
    if (to === null) this.#wire.publish(cluster, frame, socket);
    else if (recipient) this.#wire.forward(recipient, frame);
    const delivered = to === null ? cluster.members.size - 1 : Number(recipient !== undefined);
    this.#wire.send(socket, JSON.stringify({ kind: "ack", to, delivered }));
  }

  /** @param {Socket} socket @param {{cluster: Cluster<Socket>, agent: string}} seat */
  leave(socket, { cluster, agent }) {
    if (cluster.members.get(agent) === socket) cluster.members.delete(agent);
    this.#wire.publish(cluster, JSON.stringify({ kind: "presence", agent, status: "offline" }));
  }
}

/** @param {string} text @returns {{to?: string | null, payload: unknown}} */
function read(text) {
  try {
    return text.startsWith("{") ? JSON.parse(text) : { payload: text };
  } catch {
    return { payload: text };
  }
}
