// Keeps a page current by fetching it again and swapping the [data-live] parts that changed.
// The server renders them as it would the page, so nobody is sent more than they may see.
import { localiseTimes, toast } from "./app.js";

const BUSY_PAUSE = 700;
const LONGEST_PAUSE = 10000;
const statuses = new Map();
const shown = new Map();
const offline = Object.assign(document.createElement("div"), {
  className: "notice warning",
  textContent: "Turnproof does not answer. This page goes on by itself once it does.",
});
let timer;
let underWay;
let pressing = false;

function announceEndings(page) {
  for (const run of page.querySelectorAll("template[data-run]")) {
    const { run: id, status } = run.dataset;
    if (statuses.get(id) === "running" && status !== "running") {
      toast(document.importNode(run.content.firstElementChild, true));
    }
    statuses.set(id, status);
  }
}

function swap(part, fresh, asked) {
  const markup = fresh.innerHTML;
  if (shown.get(part.id) === markup) return true;
  const selecting = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
  const inUse = pressing || selecting || part.querySelector(".menu[open], select:focus, form[aria-busy], [form]:checked");
  if (inUse && !asked) return false;
  shown.set(part.id, markup);
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const opened = [...part.querySelectorAll("details[open][id]")].map(({ id }) => id);
  part.replaceChildren(...fresh.childNodes);
  localiseTimes(part);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  return true;
}

function schedule(page, atLeast = 0) {
  const pause = page.querySelector("[data-busy]") ? BUSY_PAUSE : page.querySelector("[data-waiting]") ? 5000 : 15000;
  const running = page.querySelector("[data-status-address]");
  if (running) watchForEnd(running.dataset.statusAddress, performance.now() + Math.max(pause, atLeast), underWay);
  else timer = setTimeout(refresh, Math.max(pause, atLeast));
}

// A run's status costs the server almost nothing, so its end is seen at once however rarely the page is drawn.
function watchForEnd(address, due, lastRefresh) {
  timer = setTimeout(async () => {
    const goesOn = performance.now() < due && (await statusAt(address)) === "running";
    if (underWay !== lastRefresh) return;
    if (goesOn) watchForEnd(address, due, lastRefresh);
    else refresh();
  }, BUSY_PAUSE);
}

function statusAt(address) {
  return fetch(address).then(
    (answer) => answer.text(),
    () => null,
  );
}

async function refresh(asked = false) {
  clearTimeout(timer);
  if (document.hidden && !document.querySelector("[data-busy]")) return;
  underWay?.abort();
  const { signal } = (underWay = new AbortController());
  const started = performance.now();
  try {
    const answer = await fetch(location.href, { signal });
    // The run was deleted, or the sign-in has expired: the page that says so takes this one's place.
    if (answer.redirected || (answer.status >= 400 && answer.status < 500)) return location.reload();
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    offline.remove();
    document.title = page.title;
    announceEndings(page);
    // A large run is slower to sum up, and must not be starved by those who watch it.
    const took = performance.now() - started;
    schedule(page, Math.max(4 * took, Math.min(20 * took, LONGEST_PAUSE)));
    const swapped = [...document.querySelectorAll("[data-live]")].map((part) =>
      swap(part, page.getElementById(part.id), asked),
    );
    if (swapped.includes(false)) retry(1000);
  } catch {
    if (signal.aborted) return;
    if (document.querySelector("[data-busy]") && !offline.isConnected) toast(offline);
    retry(3000); // the server may be restarting
  }
}

function retry(pause) {
  clearTimeout(timer);
  timer = setTimeout(refresh, pause);
}

function filter(form) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", location.pathname + (given.length ? `?${new URLSearchParams(given)}` : ""));
  refresh(true);
}

if (document.querySelector("[data-live]")) {
  let typing;
  // After a refused form the address is the form's own, which cannot be fetched.
  const own = document.querySelector("form[data-filters][action]")?.action;
  if (own && new URL(own).pathname !== location.pathname) history.replaceState(null, "", own + location.search);
  document.addEventListener("input", ({ target }) => {
    if (!target.form?.matches("[data-filters]")) return;
    clearTimeout(typing);
    typing = setTimeout(filter, target.type === "search" ? 200 : 0, target.form);
  });
  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[data-filters]")) return;
    event.preventDefault();
    filter(event.target);
  });
  // A part that is swapped between a press and its release would lose the click.
  addEventListener("pointerdown", ({ target }) => (pressing = !target.closest("select")));
  for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => (pressing = false));
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  announceEndings(document);
  schedule(document);
}
