// What one event recorded, after the call that it answers.

// `events` is an Error if they could not be fetched.
function evidenceView(id, events) {
  const header = h(
    "header",
    h("h2", { id: "evidence-title" }, `Evidence ${id}`),
    h("a.button", { href: here({ event: null, at: ordinal(id) }) }, "State as of this"),
    h("a.button", { href: here({ event: null }), autofocus: true }, "Close"),
  );
  return [header, events instanceof Error ? empty(events.message) : events.map(eventSection)];
}

function eventSection(event) {
  const effects = [...(event.effects ?? []), ...(event.changes ?? [])];
  const runs = effects.filter((effect) => effect.verdict);
  const changes = effects.filter((effect) => effect.path);
  const files = [...(event.paths ?? []), ...changes.map(({ path, how }) => `${path} (${how ?? "edited"})`)];
  const fileItems = files.map((file) => h("li", h("code", file)));
  const texts = [event.text, event.output, event.reason].filter((text) => typeof text === "string" && text);
  return h(
    "section",
    eventHeading(event),
    runs.map(runLine),
    event.command && h("pre", `$ ${event.command}`),
    fileItems.length > 0 && h("ul.files", fileItems),
    texts.map((text) => h("pre", text)),
    event.steps && planSteps(event.steps),
    event.patch && h("pre", event.patch.map(patchLine).join("\n")),
    h("details", h("summary", "As recorded"), h("pre", indented(event))),
  );
}

function eventHeading(event) {
  const exit = event.exit_code != null && ` · exit ${event.exit_code}`;
  return h("h3", event.tool ?? spaced(event.type), note(` ${event.id} · `, when(event.timestamp), exit));
}

function runLine(run) {
  return h("p", chip(run.verdict), " ", h("code", run.command), " ", note(prose(run.why ?? "")));
}

function patchLine({ op, path, value }) {
  return `${op} ${path} ${JSON.stringify(value) ?? ""}`;
}
