// Holds a conversation through Microsoft's Direct Line client, and prints each activity as a line of JSON.
// The next question is asked at each `turn.complete`.
globalThis.XMLHttpRequest = require("xhr2");
globalThis.WebSocket = require("ws");
const { DirectLine } = require("botframework-directlinejs");

const { questions, ...options } = JSON.parse(process.argv[2]);
// `random` picks the wait before a reconnect, from 3 to 15 seconds.
const client = new DirectLine({ ...options, pollingInterval: 200, random: () => 0 });

function fail(error) {
  console.error(error);
  process.exit(1);
}

function askNext() {
  if (!questions.length) return process.stdout.write("", () => process.exit());
  client.postActivity({ type: "message", from: { id: "tester" }, text: questions.shift() }).subscribe(() => {}, fail);
}

client.activity$.subscribe((activity) => {
  console.log(JSON.stringify(activity));
  if (activity.name === "turn.complete") askNext();
}, fail);
askNext();
