// Opens an evaluation's verdicts as soon as it ends. That stores a run, so it takes a form and not a link.
const progress = document.getElementById("evaluation");
const observer = new MutationObserver(() => {
  const button = document.getElementById("open-verdicts");
  if (!button) return;
  observer.disconnect();
  button.click();
});
if (progress.querySelector("[data-waiting]")) observer.observe(progress, { childList: true });
