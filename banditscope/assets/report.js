// Draws each chart of the report once it is unfolded, and again if its width or colours change.
function drawCharts() {
  const { color, backgroundColor, fontFamily } = getComputedStyle(document.body);
  const sources = document.querySelectorAll(".chart script:not(details:not([open]) *)");
  // All are measured before any is drawn, so that the page is laid out only once.
  const widths = [...sources].map((source) => source.parentElement.clientWidth);
  sources.forEach((source, place) => {
    const [plot, width] = [source.previousElementSibling, widths[place]];
    if (plot.dataset.drawnFor === `${width} ${color}`) return;
    plot.dataset.drawnFor = `${width} ${color}`;
    const { data, layout } = JSON.parse(source.textContent);
    fitChart(layout, width);
    const font = { color, family: fontFamily, ...layout.font };
    const look = { width, font, paper_bgcolor: backgroundColor, plot_bgcolor: backgroundColor };
    const config = { displaylogo: false, showSendToCloud: false, doubleClick: "reset" };
    Plotly.newPlot(plot, data, { ...layout, ...look }, config);
  });
}

// Paper does not scroll, so there a table that is too wide is shrunk to fit.
function layOut(isOnPaper) {
  document.documentElement.classList.toggle("on-paper", isOnPaper);
  const tables = [...document.querySelectorAll("table")];
  const room = tables.map((table) => table.parentElement.clientWidth / table.offsetWidth);
  tables.forEach((table, place) => (table.style.zoom = isOnPaper && room[place] < 1 ? room[place] : ""));
  drawCharts();
}

addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));
addEventListener("toggle", drawCharts, true);
addEventListener("resize", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
drawCharts();
