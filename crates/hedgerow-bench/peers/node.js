// A Wall on Node and `ws`. It prints its URL.

import { WebSocketServer } from "ws";
import { Wall } from "./wall.js";

/** @type {Wall<import("ws").WebSocket>} */
const wall = new Wall({
  send: (socket, frame) => socket.send(frame),
  forward: (socket, frame) => socket.send(frame),
  publish(cluster, frame, except) {
    // Encoded once, and not for each member.
    const bytes = Buffer.from(frame);
    for (const member of cluster.members.values()) if (member !== except) member.send(bytes, { binary: false });
  },
});

const server = new WebSocketServer({ host: "127.0.0.1", port: 0, clientTracking: false }, () => {
  console.log(`http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`);
});
server.on("connection", (socket, request) => {
  const seat = wall.seat(request.url ?? "");
  wall.join(socket, seat);
  socket.on("message", (text) => wall.speak(socket, seat, text.toString()));
  socket.on("close", () => wall.leave(socket, seat));
  socket.on("error", () => socket.terminate());
});
