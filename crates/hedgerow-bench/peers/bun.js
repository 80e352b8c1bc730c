// A Wall on Bun's built-in publish and subscribe. It prints its URL.

import { Wall } from "./wall.js";

/** @typedef {{cluster: import("./wall.js").Cluster<Socket>, agent: string}} Seat */
/** @typedef {import("bun").ServerWebSocket<Seat>} Socket */

/** @param {Socket} socket */
const ownTopic = ({ data }) => `${data.cluster.id}/${data.agent}`;

/** @type {Wall<Socket>} */
const wall = new Wall({
  send: (socket, frame) => socket.send(frame),
  // Bun gathers what is published into one write, but not what is sent to another socket.
  forward: (socket, frame) => server.publish(ownTopic(socket), frame),
  publish: (cluster, frame, except) => (except ?? server).publish(cluster.id, frame),
});

/** @type {import("bun").Server<Seat>} */
const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  fetch: (request, server) => (server.upgrade(request, { data: wall.seat(request.url) }) ? undefined : new Response(null, { status: 426 })),
  websocket: {
    open(socket) {
      socket.subscribe(socket.data.cluster.id);
      socket.subscribe(ownTopic(socket));
      wall.join(socket, socket.data);
    },
    message: (socket, text) => wall.speak(socket, socket.data, text.toString()),
    close: (socket) => wall.leave(socket, socket.data),
  },
});
console.log(server.url.origin);
