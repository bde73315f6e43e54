// Pages work as plain links and forms. This adds dialogs, menus, keys and local times, by data attributes.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export function localiseTimes(root = document) {
  for (const time of all("time[datetime]", root)) {
    const moment = new Date(time.dateTime);
    const year = moment.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    const clock = { hour: "numeric", minute: "2-digit" };
    const day = time.matches(".clock") ? { second: "2-digit" } : { year, month: "short", day: "numeric" };
    time.textContent = moment.toLocaleString([], { ...day, ...clock });
    time.title = moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
  }
}

/** Shows a notice element in the corner until it could be read, and to screen readers. */
export function toast(notice) {
  document.querySelector(".toasts").replaceChildren(notice);
  const expire = () => setTimeout(() => notice.remove(), 8000);
  if (document.hidden) document.addEventListener("visibilitychange", expire, { once: true });
  else expire();
}

function closeMenus(except) {
  for (const menu of all(".menu[open]")) if (menu !== except) menu.open = false;
}

document.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
  closeMenus(target.closest(".menu > summary")?.parentElement);
  const opener = target.closest("[data-opens]");
  if (opener) {
    // A menu's item is hidden by now, so the focus could not return to it.
    opener.closest(".menu")?.querySelector("summary").focus();
    document.getElementById(opener.dataset.opens).showModal();
  }
  if (target.closest("[data-closes]")) target.closest("dialog").close();
  if (target.closest("[data-back]")) history.back();
  const row = target.closest("[data-href]");
  if (row && !target.closest("a, button, details, dialog, input, label") && getSelection().isCollapsed) {
    if (ctrlKey || metaKey) open(row.dataset.href);
    else location.assign(row.dataset.href);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    event.target.closest(".menu[open]")?.querySelector("summary").focus();
    closeMenus();
  }
  if (event.key === "Enter" && event.target.matches("[data-ignores-enter] :is(input, select)")) event.preventDefault();
  const busy = event.target.closest("input, textarea, select, [contenteditable], dialog, .scrolls");
  if (busy || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = all("[aria-keyshortcuts]").find((each) =>
    each.getAttribute("aria-keyshortcuts").split(" ").includes(event.key),
  );
  if (!control) return;
  event.preventDefault();
  // A key that is held down would go on to press the same button on the next page.
  if (event.repeat && control.matches("button")) return;
  if (control.matches("input")) control.select();
  else control.click();
});

// A second click must not start a second run. A form that stays on its page, such as a download, is data-stays.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post" || "stays" in form.dataset) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => all("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

localiseTimes();
all("dialog[data-opened]").forEach((dialog) => dialog.showModal());
all(".toasts > .notice").forEach(toast);
