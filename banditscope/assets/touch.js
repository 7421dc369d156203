// A finger on a chart scrolls the page. plotly would take a swipe for a box to zoom into, so it is
// not told of touches. A tap still reaches it, as the mouse events that the browser makes of it.
if (!window.touchScrolls) {
  window.touchScrolls = true;
  let byFinger = false;
  const on = (type, handle) =>
    document.addEventListener(type, handle, { capture: true, passive: true });
  const keepFromPlotly = (event) => {
    if (byFinger && event.target.closest?.(".js-plotly-plot .draglayer")) event.stopPropagation();
  };
  for (const type of ["pointerdown", "pointermove"]) {
    on(type, (event) => (byFinger = event.pointerType !== "mouse"));
  }
  on("touchstart", keepFromPlotly);
  on("mouseout", keepFromPlotly); // so that a tapped value stays once the finger lifts
}
