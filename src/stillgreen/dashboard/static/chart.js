// The timeline. Rows share one axis, the number of the event, with the slider beneath them.

const STANDINGS = {
  passed: "passed and current",
  partial: "partial",
  stale: "stale",
  failed: "failed",
  unknown: "unknown",
};
// The curve's own units. Its peak stays a little below the top.
const CURVE = { width: 1000, height: 100, peak: 96 };

function chart(page) {
  const lanes = Object.entries(page.lanes).map(([kind, spans]) => laneRow(page, kind, spans));
  const prompts = page.prompts.map((number) => mark(page, "prompt", number, `Prompt ${eventId(number)}`));
  const edits = page.edits.map(([number, files]) => mark(page, "edit", number, `${files} changed`));
  const advances = page.advances.map(([number, text]) => mark(page, "advance", number, text));
  const future = h("div.future", h("div", { style: { left: cssPercent(shareOfAxis(page, page.at + 1)) } }));
  const rows = h(
    "div.chart",
    prompts.length > 0 && chartRow("prompts", prompts),
    edits.length > 0 && chartRow(page.run ? "changes" : "edits", edits),
    lanes,
    page.spend.length > 0 && spendRow(page),
    advances.length > 0 && chartRow("progress", advances),
    future,
  );
  return panel("Timeline", lanes.length > 0 && legend(), rows, sliderRow(page), position(page));
}

// Says how far along the axis an event is, from 0 to 1.
function shareOfAxis({ first, last }, number) {
  return Math.max(0, number - first) / (last + 1 - first);
}

const cssPercent = (share) => percentage(share, 3);

function chartRow(label, marks) {
  return h("div.lane", h("span.label", label), h("div.track", marks));
}

// A mark takes no tab stop: the lists below reach the same evidence by keyboard, without hundreds of stops here.
function mark(page, kind, number, title, { event = eventId(number), style } = {}) {
  const left = cssPercent(shareOfAxis(page, number));
  return h(`a.${kind}`, { href: here({ event }), title, "aria-label": title, tabindex: -1, style: { left, ...style } });
}

// Each span lasts until the next. It leads to the change that outdated its run, or else to that run.
function laneRow(page, kind, spans) {
  const marks = spans.map(([start, standing, run, command, cause], index) => {
    if (!standing) return null;
    const end = spans[index + 1]?.[0] ?? page.last + 1;
    const width = cssPercent(shareOfAxis(page, end) - shareOfAxis(page, start));
    const event = cause || run;
    const title = `${command}: ${STANDINGS[standing]}. Opens ${cause ? "the change" : "the run"}`;
    return mark(page, `span.${standing}`, start, title, { event, style: { width } });
  });
  return chartRow(kind, marks);
}

// A staircase of the tokens spent, which falls to the floor at each advance.
function spendRow(page) {
  const { width, height } = CURVE;
  const peak = Math.max(1, ...page.spend.map(([, tokens]) => tokens));
  const advances = new Set(page.advances.map(([number]) => number));
  const stairs = page.spend.map(([number, tokens]) => {
    const x = width * shareOfAxis(page, number);
    const y = height - (CURVE.peak * tokens) / peak;
    const fall = advances.has(number) ? `V${height}` : "";
    return `H${x}V${y}${fall}`;
  });
  const attributes = {
    viewBox: `0 0 ${width} ${height}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `At most ${amount(peak)} tokens were spent with no progress`,
  };
  const curve = h("svg", attributes, h("path", { d: `M0 ${height}${stairs.join("")}H${width}V${height}Z` }));
  const track = h("div.track", curve, h("span.peak", `peak ${amount(peak)}`));
  return h("div.lane.spend", h("span.label", "tokens since progress"), track);
}

function legend() {
  const entries = Object.entries(STANDINGS).map(([standing, text]) => h("span", h(`i.span.${standing}`), text));
  return h("span.legend", entries);
}

function sliderRow({ first, last, at }) {
  const slider = h("input", {
    id: "slider",
    type: "range",
    min: first,
    max: last,
    value: at,
    "aria-valuetext": `event ${eventId(at)}`,
  });
  return h("div.lane.scrub", h("label.label", { for: "slider" }, "as of"), slider);
}

function position({ at, last, time }) {
  const toLatest = at < last && h("a.button", { href: here({ at: null }) }, "Go to the latest");
  return h("p.position", evidenceLink(eventId(at), eventId(at)), ` of ${eventId(last)} · `, when(time), toLatest);
}
