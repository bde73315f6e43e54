// Puts offline-directline in front of a bot. Prints its address, and serves until its input closes.
const express = require("express");
const { getRouter } = require("offline-directline");

// The package's own command listens on every interface, so its router is mounted here instead.
const app = express();
const server = app.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const router = getRouter(url, process.argv[2]);
  // The real service names the recipient, which clients leave out and the SDK requires.
  app.use(express.json({ limit: "1mb" }), (request, response, next) => {
    request.body.recipient ??= { id: "bot" };
    next();
  });
  app.use("/", router);
  app.use("/v3", router);
  console.log(url);
  console.log = () => {}; // the router logs each conversation, and would fill the unread pipe
});

process.stdin.on("end", () => process.exit()).resume();
