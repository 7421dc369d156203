// A finger on a chart scrolls the page. plotly would take a swipe for a box to zoom into, so it is
// not told of touches. A tap still reaches it, as the click that the browser makes of it.
if (!window.touchScrolls) {
  window.touchScrolls = true;
  const hide = (event) => event.target.closest?.(".js-plotly-plot .draglayer") && event.stopPropagation();
  document.addEventListener("touchstart", hide, { capture: true, passive: true });
}
