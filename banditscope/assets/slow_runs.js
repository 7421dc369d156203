// Marks the page while a run has taken over half a second.
if (!window.slowRuns) {
  const app = document.querySelector("[data-testid=stApp]");
  let timer;
  window.slowRuns = new MutationObserver(() => {
    clearTimeout(timer);
    if (app.dataset.testScriptState === "notRunning") document.body.classList.remove("slow-run");
    else timer = setTimeout(() => document.body.classList.add("slow-run"), 500);
  });
  window.slowRuns.observe(app, { attributeFilter: ["data-test-script-state"] });
}
