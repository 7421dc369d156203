// Only the browser knows a chart's width. A layout's `meta.otherwise` holds the settings for the
// other kind of box, narrow or wide, and changes places with those in force when the box changes.
window.fitChart = (layout, width) => {
  const NARROW = 620; // pixels
  const { meta } = layout;
  if (!meta?.otherwise || !width || meta.isNarrow === width < NARROW) return;
  const replaced = {};
  for (const [path, value] of Object.entries(meta.otherwise)) {
    const keys = path.split(".");
    const last = keys.pop();
    const owner = keys.reduce((part, key) => (part[key] = { ...part[key] }), layout);
    [replaced[path], owner[last]] = [owner[last] ?? null, value];
  }
  layout.meta = { isNarrow: !meta.isNarrow, otherwise: replaced };
};
