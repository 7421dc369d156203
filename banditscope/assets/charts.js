// What plotly's charts cannot do alone in Streamlit: pick out an arm, report a tapped cell, and
// play a film. `data.charts` are the charts' keys. All text reaches the page as text.

const PLAY_SECONDS = 7;
const REACH = { mouse: 10, touch: 24, pen: 14 }; // pixels from a line that still pick it
const TAP_SLOP = 8; // pixels that a tap may slide
const OVERHANG = 40; // pixels of canvas past the plot, to reach the names beside it
const DOUBLE_TAP_MS = 300;

export default function ({ parentElement: host, data, setTriggerValue }) {
  host.finish?.();
  const listeners = new AbortController();
  const on = (type, handle) =>
    document.addEventListener(type, handle, { capture: true, signal: listeners.signal });
  const scope = `:is(${data.charts.map((key) => `.st-key-${key}`).join()})`;
  const plotUnder = (event) => event.target.closest?.(`${scope} .js-plotly-plot`);
  const [sheet, halo] = [0, 1].map(() => host.appendChild(document.createElement("style")));
  const paper = getComputedStyle(host).getPropertyValue("--st-background-color");
  halo.textContent = `${scope} .annotation-text
    { paint-order: stroke; stroke: ${paper}; stroke-width: 3px; stroke-linejoin: round; }`;

  const pick = (arm) => {
    const own = `[data-part^="${arm}-"]`;
    const rules = `${scope} .scatterlayer .trace:not(${own}) { opacity: 0.12 !important; }
      ${scope} .scatterlayer .trace${own} { opacity: 1 !important; }
      ${scope} .scatterlayer .trace[data-part$="-path"]:not(${own}) { opacity: 0 !important; }`;
    if (sheet.dataset.arm !== (arm ?? "")) sheet.textContent = arm ? rules : "";
    sheet.dataset.arm = arm ?? "";
  };
  on("pointermove", (event) => {
    if (event.pointerType !== "mouse" || data.cells) return;
    const plot = plotUnder(event);
    pick(plot && !event.buttons ? armAt(plot, event) : null);
  });

  // Taps are read here since, on a touch screen, plotly reports the point of the tap before.
  let press, opening;
  let released = -Infinity;
  on("pointerdown", (event) => {
    // A double click undoes a zoom, so neither of its halves opens a cell.
    const isSecond = event.timeStamp - released < DOUBLE_TAP_MS;
    if (isSecond) clearTimeout(opening);
    press = { plot: plotUnder(event), x: event.clientX, y: event.clientY, isSecond };
  });
  on("pointerup", (event) => {
    const { plot, x, y, isSecond } = press ?? {};
    press = undefined;
    if (event.button || !(Math.hypot(event.clientX - x, event.clientY - y) <= TAP_SLOP)) return;
    if (!data.cells) return pick(plot ? armAt(plot, event) : null);
    const cell = plot && cellAt(plot, x, y);
    if (!cell) return;
    released = event.timeStamp;
    if (isSecond || cell[0] === cell[1]) return;
    opening = setTimeout(() => setTriggerValue("cell", cell), DOUBLE_TAP_MS);
  });

  const stop = data.film ? play(scope, data.film, host) : () => {};
  host.finish = () => {
    listeners.abort();
    sheet.remove();
    halo.remove();
    stop();
  };
  return () => host.finish();
}

const plotArea = (plot) => plot.querySelector(".nsewdrag").getBoundingClientRect();

// Lets style rules find a trace by its `legendgroup`. plotly leaves each trace on its element.
function nameParts(plot) {
  for (const trace of plot.querySelectorAll(".scatterlayer .trace")) {
    const part = trace.__data__[0].trace.legendgroup ?? "";
    if (trace.dataset.part !== part) trace.dataset.part = part;
  }
}

function cellAt(plot, x, y) {
  const area = plotArea(plot);
  const shares = [(area.bottom - y) / area.height, (x - area.left) / area.width];
  if (shares.some((share) => share < 0 || share > 1)) return null;
  return [plot.layout.yaxis.range, plot.layout.xaxis.range].map(([from, to], side) =>
    Math.round(from + (to - from) * shares[side]),
  );
}

// The arm whose name is under the pointer, or else the one whose line is nearest.
function armAt(plot, event) {
  plot.closest("[data-testid=stVerticalBlock]").querySelectorAll(".js-plotly-plot").forEach(nameParts);
  const label = plot.layout.annotations?.[event.target.closest(".annotation")?.dataset.index];
  return label?.name?.split("-")[0] ?? nearestArm(plot, event);
}

function nearestArm(plot, event) {
  const area = plotArea(plot);
  const [x, y] = [event.clientX - area.left, event.clientY - area.top];
  if (x < 0 || y < 0 || x > area.width || y > area.height) return null;
  let [nearest, least] = [null, REACH[event.pointerType] ?? REACH.mouse];
  for (const line of plot.querySelectorAll('.scatterlayer [data-part^="arm"] .js-line')) {
    let [fromX, fromY] = [0, 0];
    for (const [, command, a, b] of line.getAttribute("d").matchAll(/([MLHV])([^,A-Z]+),?([^A-Z]*)/g)) {
      const [toX, toY] = command === "H" ? [+a, fromY] : command === "V" ? [fromX, +a] : [+a, +b];
      if (command === "M") [fromX, fromY] = [toX, toY];
      const [dx, dy] = [toX - fromX, toY - fromY];
      const along = clamp(((x - fromX) * dx + (y - fromY) * dy) / (dx * dx + dy * dy || 1));
      const away = Math.hypot(fromX + along * dx - x, fromY + along * dy - y);
      if (away < least) [nearest, least] = [line, away];
      [fromX, fromY] = [toX, toY];
    }
  }
  return nearest?.closest(".trace").dataset.part.split("-")[0];
}

const clamp = (share) => Math.min(Math.max(share, 0), 1);

// Draws on a canvas over the plot, which is far quicker than redrawing the chart.
function play(scope, film, host) {
  const stage = host.appendChild(document.createElement("div"));
  stage.className = "film";
  stage.innerHTML = `<canvas></canvas><p><span role="timer"></span><button>Pause</button>
    <button>Stop</button></p><style></style>`;
  const [canvas, clock, pause, end, sheet] = stage.querySelectorAll("canvas, span, button, style");
  const finished = '.scatterlayer .trace:not([data-part^="guide-"]), .heatmaplayer';
  // The leaders, and the states under the names, are those of the window's end.
  const ending = '.shapelayer, .annotation-arrow-g, .annotation [style*="italic"]';
  sheet.textContent = `${scope} :is(${finished}, ${ending}, .hoverlayer)
    { visibility: hidden; }`;
  let [share, before, paused, request] = [0, undefined, false, 0];

  const stop = () => {
    cancelAnimationFrame(request);
    stage.remove();
  };
  const frame = (now) => {
    request = requestAnimationFrame(frame);
    const plot = document.querySelector(`${scope} .js-plotly-plot:has(.nsewdrag)`);
    if (!plot) return;
    if (before === undefined) bringIntoView(plot);
    if (!paused) share += (now - (before ?? now)) / 1000 / PLAY_SECONDS;
    before = now;
    if (share > 1) return stop();
    const moment = share * (film.captions.length - 1);
    clock.textContent = film.captions[Math.floor(moment)];
    nameParts(plot);
    const view = cover(plot, stage, canvas);
    (film.tracks ? drawTracks : drawCells)(view, film, moment);
  };
  pause.onclick = () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
  };
  end.onclick = stop;
  request = requestAnimationFrame(frame);
  return stop;
}

// On a phone, Play's button is a screen above its chart.
function bringIntoView(plot) {
  const area = plot.querySelector(".nsewdrag");
  const { top, bottom } = area.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) area.scrollIntoView({ block: "center" });
}

// Lays the stage over the plot, and gives a cleared pen and the plot's own coordinates.
function cover(plot, stage, canvas) {
  const area = plotArea(plot);
  const origin = stage.offsetParent.getBoundingClientRect();
  Object.assign(stage.style, {
    left: `${area.left - origin.left}px`,
    top: `${area.top - origin.top}px`,
    width: `${area.width}px`,
    height: `${area.height}px`,
  });
  canvas.style.width = `${area.width + OVERHANG}px`;
  const size = [area.width + OVERHANG, area.height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, area.width + OVERHANG, area.height);
  pen.font = `12px ${getComputedStyle(stage).fontFamily}`;
  const [[left, right], [bottom, top]] = [plot.layout.xaxis.range, plot.layout.yaxis.range];
  return {
    pen,
    width: area.width,
    // Where the name with this `name` stands, in the column beside the plot.
    labelled: (name) => {
      const label = plot.layout.annotations?.find((each) => each.name === name);
      return label && [area.width + label.ax, (1 - label.y) * area.height + label.ay];
    },
    across: (x) => ((x - left) / (right - left)) * area.width,
    down: (y) => ((top - y) / (top - bottom)) * area.height,
  };
}

function drawTracks({ pen, width, labelled, across, down }, film, moment) {
  const strokes = film.colours.map(() => new Path2D());
  const heads = [];
  for (const { label, colour, x, y, moments, shades } of film.tracks) {
    if (moments[0] > moment) continue; // an arm that has yet to join
    let head = [across(x[0]), down(y[0])];
    for (let i = 1; i < x.length; i++) {
      // A head glides to its next point during the moment before it gets there.
      const start = Math.max(moments[i - 1], moments[i] - 1);
      if (start > moment) break;
      const done = moments[i] > start ? clamp((moment - start) / (moments[i] - start)) : 1;
      strokes[shades[i]].moveTo(...head);
      head = [across(x[i]), down(y[i])].map((to, side) => head[side] + (to - head[side]) * done);
      strokes[shades[i]].lineTo(...head);
    }
    heads.push({ label, colour, x: head[0], y: head[1] });
  }
  Object.assign(pen, { lineWidth: 2.4, lineCap: "square" });
  strokes.forEach((stroke, shade) => {
    pen.strokeStyle = film.colours[shade];
    pen.stroke(stroke);
  });
  pen.clearRect(width, 0, OVERHANG, pen.canvas.height); // only leaders pass the plot's edge
  for (const { label, colour, x, y } of heads) {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x, y, 5.5, 0, 2 * Math.PI);
    pen.fill();
    // The names stay in their column, where they cannot collide, and the leaders follow the heads.
    const name = labelled(label);
    if (!name) continue;
    Object.assign(pen, { strokeStyle: film.leader, lineWidth: 1, lineCap: "butt" });
    pen.setLineDash([1, 3]);
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(...name);
    pen.stroke();
    pen.setLineDash([]);
  }
}

function drawCells({ pen, across, down }, film, moment) {
  const [now, next] = [Math.floor, Math.ceil].map((round) => film.cells[round(moment)]);
  const [width, height] = [across(1) - across(0), down(1) - down(0)];
  const gap = width > 12 ? 1 : 0;
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  now.forEach((cells, row) =>
    cells.forEach((distance, column) => {
      if (distance === null) return;
      // Colours blend from one matrix to the next. A number is always an exact one.
      const blended = distance + ((next[row][column] ?? distance) - distance) * (moment % 1);
      const share = blended / (blended + film.middle);
      const [x, y] = [across(column), down(row)];
      pen.fillStyle = film.colours[Math.round(share * (film.colours.length - 1))];
      pen.fillRect(x - width / 2 + gap, y - height / 2 + gap, width - 2 * gap, height - 2 * gap);
      if (!film.ink) return;
      pen.fillStyle = film.ink;
      pen.fillText(distance.toFixed(distance < 100 ? film.decimals : 0), x, y, width - 4);
    }),
  );
}
