// The timeline. Rows share one axis, the number of the event, with the slider beneath them.

const STANDINGS = { passed: "passed and current", partial: "partial", stale: "stale", failed: "failed", unknown: "unknown" };

function chart(page) {
  const { first, last, at } = page;
  const share = (number) => Math.max(0, number - first) / (last + 1 - first);
  const percent = (part) => `${(100 * part).toFixed(3)}%`;
  const row = (label, ...content) => h("div.lane", h("span.label", label), h("div.track", content));
  // The lists below reach the same evidence by keyboard, without hundreds of stops here.
  const mark = (kind, number, title, style, event = eventId(number)) =>
    h(`a.${kind}`, { href: here({ event }), title, "aria-label": title, tabindex: -1, style: { left: percent(share(number)), ...style } });

  const lanes = Object.entries(page.lanes).map(([kind, spans]) =>
    row(kind, spans.map(([from, word, run, command], index) => {
      const width = percent(share(spans[index + 1]?.[0] ?? last + 1) - share(from));
      const cause = word === "stale" ? eventId(from) : run;
      return word && mark(`span.${word}`, from, `${command}: ${STANDINGS[word]} from ${eventId(from)}`, { width }, cause);
    })));

  const peak = Math.max(1, ...page.spend.map(([, tokens]) => tokens));
  const advanced = new Set(page.advances.map(([number]) => number));
  const steps = page.spend.map(([number, tokens]) => `H${1000 * share(number)}V${100 - (96 * tokens) / peak}${advanced.has(number) ? "V100" : ""}`);
  const curve = h("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `At most ${amount(peak)} tokens passed without an advance` },
    h("path", { d: `M0 100${steps.join("")}H1000V100Z` }));

  return panel("Timeline", lanes.length > 0 && h("span.legend", Object.entries(STANDINGS).map(([word, text]) => h("span", h(`i.span.${word}`), text))),
    h("div.chart",
      page.prompts.length > 0 && row("prompts", page.prompts.map((number) => mark("prompt", number, `Prompt ${eventId(number)}`))),
      page.edits.length > 0 && row(page.run ? "changes" : "edits", page.edits.map(([number, files]) => mark("edit", number, `${files} changed`))),
      lanes,
      page.spend.length > 0 && h("div.lane.spend", h("span.label", "tokens since an advance"), h("div.track", curve, h("span.peak", `peak ${amount(peak)}`))),
      page.advances.length > 0 && row("advances", page.advances.map(([number, text]) => mark("advance", number, text))),
      h("div.future", h("div", { style: { left: percent(share(at + 1)) } }))),
    h("div.lane.scrub", h("label.label", { for: "slider" }, "as of"),
      h("input", { id: "slider", type: "range", min: first, max: last, value: at, "aria-valuetext": `event ${eventId(at)}` })),
    h("p.position", evidenceLink(eventId(at), eventId(at)), ` of ${eventId(last)} · `, when(page.time),
      at < last && h("a.button", { href: here({ at: null }) }, "Go to the latest")));
}
