// Streamlit draws each new chart twice: as it comes, and from a copy once it has measured the box.
// Given the width at once, the first drawing is right, and the second can be skipped.
if (!window.drawsOnce) {
  window.drawsOnce = true;
  const text = ({ data, layout }) => JSON.stringify([data, layout]);
  const wrap = (plotly) => {
    const react = plotly.react;
    plotly.react = (plot, figure, ...more) => {
      const box = plot.closest?.("[data-testid=stPlotlyChart]");
      if (box && figure?.layout) window.fitChart(figure.layout, box.getBoundingClientRect().width);
      const first = plot.firstFigure;
      plot.firstFigure = undefined;
      if (box && figure?.layout && !plot._fullLayout) {
        // In place, since Streamlit would take another layout for a change, and draw it in turn.
        figure.layout.width ??= box.getBoundingClientRect().width || undefined;
        plot.firstFigure = { text: text(figure), config: figure.config };
      } else if (first && first.config === figure.config) {
        // plotly writes its axis ranges into the figure, before or after the copy is made.
        const copy = text(figure);
        if (copy === first.text || copy === text(plot)) {
          plot.firstFigure = first;
          return Promise.resolve(plot);
        }
      }
      return react(plot, figure, ...more);
    };
    return plotly;
  };
  let plotly = window.Plotly && wrap(window.Plotly); // it loads with the first chart
  Object.defineProperty(window, "Plotly", { get: () => plotly, set: (it) => (plotly = wrap(it)) });
}
