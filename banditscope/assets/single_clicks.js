// Once a policy is removed, the next one's Remove can slide under a double click's second half.
window.singleClicks ??= (event) => {
  if (event.detail > 1 && event.target.closest("[class*=st-key-scenario-remove]"))
    event.stopPropagation();
};
addEventListener("click", window.singleClicks, { capture: true });
