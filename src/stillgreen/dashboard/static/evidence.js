// What one event recorded, after the call that it answers.

function evidenceView(id, events) {
  const header = h("header", h("h2", { id: "evidence-title" }, `Evidence ${id}`),
    h("a.button", { href: here({ event: null, at: ordinal(id) }) }, "State as of this"),
    h("a.button", { href: here({ event: null }), autofocus: true }, "Close"));
  if (events instanceof Error) return [header, empty(events.message)];
  return [header, events.map((event) => {
    const effects = [...(event.effects ?? []), ...(event.changes ?? [])];
    const files = [...(event.paths ?? []), ...effects.filter((each) => each.path).map((each) => `${each.path} (${each.how ?? "edited"})`)];
    return h("section",
      h("h3", event.tool ?? spaced(event.type), h("span.note", ` ${event.id} · `, when(event.timestamp), event.exit_code != null && ` · exit ${event.exit_code}`)),
      effects.filter((each) => each.verdict).map((run) => h("p", chip(run.verdict), " ", h("code", run.command), " ", h("span.note", prose(run.why ?? "")))),
      event.command && h("pre", `$ ${event.command}`),
      files.length > 0 && h("ul.files", files.map((file) => h("li", h("code", file)))),
      [event.text, event.output, event.reason].map((text) => typeof text === "string" && text && h("pre", text)),
      event.steps && steps(event.steps),
      event.patch && h("pre", event.patch.map((step) => `${step.op} ${step.path} ${JSON.stringify(step.value) ?? ""}`).join("\n")),
      h("details", h("summary", "As recorded"), h("pre", JSON.stringify(event, null, 2))));
  })];
}
