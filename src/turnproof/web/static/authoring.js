// Forms that are posted in place: the server draws every state, and this swaps it in without losing anything.
import { localiseTimes } from "./app.js";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const CONTROLS = "textarea, select, input:not([type=hidden])";
let leaving = false;
let addsTo = null;

export function notice(text) {
  const made = Object.assign(document.createElement("div"), { className: "notice danger", role: "alert" });
  made.append(text);
  return made;
}

function reasonIn(page) {
  return page.querySelector("meta[name=problem]")?.content ?? page.querySelector(".notice.danger")?.textContent;
}

function refusalNotice(response, reason) {
  // A page that has neither the form nor a reason was drawn for someone who may no longer use the form.
  const usual = response.ok
    ? "You can no longer change this. Copy what you typed, then reload the page."
    : `That could not be done (HTTP ${response.status}). Try again in a while.`;
  const made = notice((reason ?? usual).slice(0, 1000));
  if (response.status === 401) {
    const link = { href: "/sign-in", target: "_blank", className: "nowrap", textContent: "Sign in" };
    made.append(" ", Object.assign(document.createElement("a"), link));
  }
  return made;
}

/** The page that answers a request, or a notice that says why there is none. */
export async function ask(address, body) {
  try {
    const response = await fetch(address, body && { method: "POST", body });
    const isJson = response.headers.get("content-type") === "application/json";
    const page = parse(response.redirected || isJson ? "" : await response.text());
    const reason = isJson ? (await response.json()).message : reasonIn(page);
    return { response, page, refusal: () => refusalNotice(response, reason) };
  } catch {
    return { refusal: () => notice("Turnproof did not answer. Check that it is running, then try again.") };
  }
}

/** A form's data to post. Only files need the multipart encoding. */
export function encoded(data) {
  if ([...data.values()].some((value) => value.name)) return data;
  return new URLSearchParams([...data].filter(([, value]) => typeof value === "string"));
}

function leaveFor(address, evaluates) {
  leaving = true;
  if (!evaluates || !new URL(address).pathname.endsWith("/runs")) return location.assign(address);
  const start = Object.assign(document.createElement("form"), { method: "post", action: address });
  document.body.append(start);
  start.submit();
}

/** The server repeats no secret and cannot repeat a file, and it has not seen what was typed while it answered. */
function carryOver(old, fresh, sent, moves) {
  for (const control of all(CONTROLS, old)) {
    const twin = fresh.elements?.namedItem(control.name);
    // The server has stored an attached file, and lists it.
    if (!(twin instanceof Element) || control.dataset.sends === "upload") continue;
    const isTick = control.type === "checkbox";
    const differs = isTick ? control.checked !== sent.has(control.name) : control.value !== sent.get(control.name);
    if (isTick && twin.value !== control.value) continue;
    if (control.type === "file") twin.replaceWith(control);
    else if ("carriesOver" in control.dataset) twin.checked = control.checked;
    else if (control.type !== "password" && (moves || !differs)) continue;
    else if (isTick) twin.checked = control.checked;
    else twin.value = control.value;
  }
  for (const fold of moves ? [] : all("details[id][open]", old)) {
    const twin = fresh.querySelector(`#${CSS.escape(fold.id)}`);
    if (twin) twin.open = true;
  }
}

function swap(old, fresh, sent) {
  const focused = document.activeElement.id;
  carryOver(old, fresh, sent, /^(up|down|copy|remove):/.test(sent.get("_op") ?? ""));
  old.replaceWith(fresh);
  showWhatApplies();
  localiseTimes(fresh);
  const added = document.getElementById(fresh.dataset.focus);
  const entry = added && all(CONTROLS, added).find((each) => each.checkVisibility() && each.type !== "select-one");
  const target = fresh.querySelector("[aria-invalid], [data-problem]") ?? entry ?? added;
  (target ?? document.getElementById(focused))?.focus({ preventScroll: !target });
  repeatLater(fresh);
  if (old.dataset.sendsNext) post(fresh, { _do: old.dataset.sendsNext });
}

async function post(form, more = {}, submitter = null) {
  if (form.ariaBusy) return;
  const sent = new FormData(form, submitter);
  for (const [name, value] of Object.entries(more)) sent.set(name, value);
  const outlet = document.getElementById(form.dataset.inPlace);
  form.ariaBusy = "true";
  submitter?.classList.add("working");
  const body = form.enctype === "multipart/form-data" ? sent : encoded(sent);
  const address = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  const { response, page, refusal } = await ask(address, body);
  if (response?.redirected) return leaveFor(response.url, ["evaluate", "run-case"].includes(sent.get("_do")));
  form.ariaBusy = null;
  submitter?.classList.remove("working");
  if (outlet) return outlet.replaceChildren(...(response?.ok ? page.body.children : [refusal()]));
  const fresh = page?.getElementById(form.getAttribute("id"));
  if (fresh?.dataset.repeats && form.dataset.repeats) {
    // Drawing it again would take away the focus, and the selection of a code that is being copied.
    form.elements.ticket.value = fresh.elements.ticket.value;
    form.dataset.repeats = fresh.dataset.repeats;
    return repeatLater(form);
  }
  if (fresh) return swap(form, fresh, sent);
  form.querySelector(":scope > .notice")?.remove();
  form.prepend(refusal());
  form.firstChild.scrollIntoView({ block: "nearest" });
}

function repeatLater(form) {
  if (form.dataset.repeats) setTimeout(() => post(form), form.dataset.repeats * 1000);
}

function showWhatApplies() {
  for (const part of all("[data-when]")) {
    const choice = part.closest("form").elements.namedItem(part.dataset.when);
    part.hidden = !part.dataset.is.split(" ").includes(choice.value);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("inPlace" in form.dataset)) return;
  event.preventDefault();
  post(form, {}, event.submitter);
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-op], [data-adds-to], [data-check]");
  if (button?.dataset.addsTo) addsTo = button;
  else if (button?.dataset.check) post(addsTo.form, { _op: `add:${addsTo.dataset.addsTo}:${button.dataset.check}` });
  else if (button) post(button.form, { _op: button.dataset.op });
});

document.addEventListener("input", ({ target }) => {
  if (target.form && "guarded" in target.form.dataset) target.form.dataset.unsaved = "";
});

document.addEventListener("change", ({ target }) => {
  showWhatApplies();
  // A preview must end up showing the last choice, even one that was made while it was being read.
  if (target.dataset.sends && target.form.ariaBusy) target.form.dataset.sendsNext = target.dataset.sends;
  else if (target.dataset.sends) post(target.form, { _do: target.dataset.sends });
  if ("ticksAll" in target.dataset) all("[name=ticked]").forEach((box) => (box.checked = target.checked));
});

document.addEventListener("keydown", (event) => {
  const save = document.getElementById("save");
  if (!save || !(event.ctrlKey || event.metaKey) || event.key !== "s") return;
  event.preventDefault();
  save.click();
});

addEventListener("beforeunload", (event) => {
  if (leaving || !document.querySelector("[data-unsaved]")) return;
  event.preventDefault();
  // Whoever chooses to stay must be able to press the same button again.
  all("form[aria-busy]:not([data-in-place])").forEach((form) => (form.ariaBusy = null));
});
addEventListener("pageshow", () => {
  leaving = false;
  showWhatApplies();
});

for (const select of all("[data-own-zone]")) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if ([...select.options].some(({ value }) => value === timeZone)) select.value = timeZone;
}
all("form[data-repeats]").forEach(repeatLater);
document.querySelector(".open tr[aria-current]")?.scrollIntoView({ block: "nearest" });
if (new URLSearchParams(location.search).has("new")) document.querySelector("#edited textarea")?.focus();
