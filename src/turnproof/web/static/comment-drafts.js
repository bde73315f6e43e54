// A comment that is typed and not yet saved stays in this tab, so that no button or link on the page loses it.
// A draft remembers the saved comment that it began from, by which the server sees a colleague's change.
for (const box of document.querySelectorAll("textarea[data-draft]")) {
  const key = `comment-draft:${box.dataset.draft}`;
  const basedOn = box.form.elements.comment_based_on;
  const saved = basedOn.value.replaceAll("\r\n", "\n");

  const remember = () => {
    if (box.value.trim() === saved) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify({ text: box.value, basedOn: basedOn.value }));
  };

  const draft = JSON.parse(sessionStorage.getItem(key));
  // After a clash, the server has put both people's words in the box.
  if (draft && draft.text.trim() !== saved && !("clashed" in box.dataset)) {
    box.value = draft.text;
    basedOn.value = draft.basedOn;
    box.closest("details").open = true;
  }
  remember();
  box.addEventListener("input", remember);
}
