// Puts offline-directline in front of a bot. Prints its address, and serves until its input closes.
const express = require("express");
const { getRouter } = require("offline-directline");

// The package's own command listens on every interface, so its router is mounted here instead.
const app = express();
const server = app.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const router = getRouter(url, process.argv[2]);
  // The package leaves uploads out. Node's own parser reads the form, and the message goes on as any other.
  app.post("/v3/directline/conversations/:id/upload", async (request, _, next) => {
    const headers = { "content-type": request.headers["content-type"] };
    const form = await new Response(request, { headers }).formData();
    request.body = JSON.parse(await form.get("activity").text());
    for (const file of form.getAll("file")) {
      const data = Buffer.from(await file.arrayBuffer()).toString("base64");
      request.body.attachments.find(({ name }) => name === file.name).contentUrl = `data:${file.type};base64,${data}`;
    }
    request.url = `/v3/directline/conversations/${request.params.id}/activities`;
    next();
  });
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
