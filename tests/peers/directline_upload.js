// Prints the request with which Microsoft's Direct Line client uploads a message's files. Nothing is sent.
globalThis.XMLHttpRequest = require("xhr2");
globalThis.WebSocket = require("ws");
const { DirectLine } = require("botframework-directlinejs");
const { Observable } = require("rxjs");

const message = JSON.parse(process.argv[2]);

async function print({ url, body }) {
  const form = new Response(body);
  const data = Buffer.from(await form.arrayBuffer()).toString("base64");
  process.stdout.write(JSON.stringify({ url, type: form.headers.get("content-type"), data }), () => process.exit());
}

function ajax(request) {
  if (request.url.startsWith("data:")) return Observable.of({ response: Buffer.from(request.url.split(",")[1], "base64") });
  if (!request.url.includes("/upload")) return Observable.of({ response: { conversationId: "c", token: "t" } });
  print(request);
  return Observable.never();
}

const client = new DirectLine({ domain: "http://127.0.0.1/v3/directline", secret: "s", webSocket: false, ajax });
client.postActivity(message).subscribe();
