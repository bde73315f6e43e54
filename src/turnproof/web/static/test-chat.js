// The test chat: sends without leaving the page, and asks for the turns again while more may come.
import { ask, encoded } from "./authoring.js";

const turns = document.getElementById("turns");
const composer = document.getElementById("composer");
const box = composer.elements.ask;
const picker = composer.elements.attach;
const chosen = document.getElementById("chosen-files");
const drawn = new WeakMap([...turns.children].map((turn) => [turn, turn.outerHTML]));
let sending = false;
let latestRequest = 0;
let timer;

/** A late message only adds to a turn, so its cards are in the same order, and keep what is typed in them. */
function redraw(old, turn) {
  const focused = document.activeElement;
  const controls = turn.querySelectorAll(".card [name^='input.']");
  old.querySelectorAll(".card [name^='input.']").forEach((control, index) => {
    if (controls[index]?.name === control.name) controls[index].replaceWith(control);
  });
  old.replaceWith(turn);
  focused.focus({ preventScroll: true });
}

function show(page) {
  const fresh = page.getElementById("turns");
  const all = [...fresh.children];
  let changed = false;
  all.forEach((turn, index) => {
    const old = turns.children[index];
    if (drawn.get(old) === turn.outerHTML) return;
    drawn.set(turn, turn.outerHTML);
    if (old) redraw(old, turn);
    else turns.append(turn);
    changed = true;
  });
  while (turns.children.length > all.length) turns.lastElementChild.remove();
  turns.dataset.chat = fresh.dataset.chat;
  turns.toggleAttribute("data-listening", "listening" in fresh.dataset);
  const tools = document.getElementById("chat-tools");
  const freshTools = page.getElementById("chat-tools");
  if (tools.children.length !== freshTools.children.length) tools.replaceWith(freshTools);
  if (changed) turns.scrollTop = turns.scrollHeight;
}

function listen() {
  clearTimeout(timer);
  if (!turns.dataset.chat || !(sending || "listening" in turns.dataset)) return;
  timer = setTimeout(async () => {
    const request = ++latestRequest;
    const { response, page } = await ask(location.href);
    if (request !== latestRequest || !response?.ok) return;
    show(page);
    listen();
  }, 500);
}

function showAsSent(text) {
  const turn = Object.assign(document.createElement("div"), { className: "chat" });
  const bubble = Object.assign(document.createElement("div"), { className: "bubble user", dir: "auto" });
  bubble.append(text);
  turn.append(bubble, Object.assign(document.createElement("p"), { className: "muted small", textContent: "Sending…" }));
  turns.querySelector(":scope > .empty")?.remove();
  turns.append(turn);
  turns.scrollTop = turns.scrollHeight;
  return turn;
}

function showFiles() {
  const names = [...picker.files].map((file) => file.name);
  chosen.textContent = names.join(", ");
  chosen.parentElement.hidden = !names.length;
  box.required = !names.length;
}

function clearFiles() {
  picker.value = "";
  showFiles();
}

async function say(form, submitter) {
  const body = new FormData(form, submitter);
  body.set("chat", turns.dataset.chat);
  const typed = form === composer ? box.value : "";
  const problem = document.getElementById("chat-problem");
  const early = showAsSent((body.get("ask") ?? submitter.textContent) || chosen.textContent);
  if (typed) box.value = "";
  problem.replaceChildren();
  box.focus();
  sending = true;
  composer.ariaBusy = "true";
  latestRequest++;
  listen();
  const { response, page, refusal } = await ask(location.href, encoded(body));
  sending = false;
  composer.ariaBusy = null;
  latestRequest++;
  if (page?.getElementById("turns")) show(page);
  else early.remove();
  if (!response?.ok) {
    problem.replaceChildren(refusal());
    box.value ||= typed;
  } else if (form === composer) {
    clearFiles();
  }
  listen();
}

document.addEventListener("submit", (event) => {
  if (!("says" in event.target.dataset)) return;
  event.preventDefault();
  if (!sending) say(event.target, event.submitter);
});

picker.addEventListener("change", showFiles);
document.getElementById("choose-files").addEventListener("click", () => picker.click());
document.getElementById("clear-files").addEventListener("click", clearFiles);

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

turns.scrollTop = turns.scrollHeight;
listen();
