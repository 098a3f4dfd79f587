// One worktree as it stands, with the work of all its sessions and the checks that were run from a shell.

const SHOWN_UNCHECKED = 10;

// `report` is still being fetched while it has neither a `value` nor an `error`.
function projectView(page, report) {
  const { card, moment } = page;
  document.title = `${folderName(card.project)} · stillgreen`;
  const left = [failuresPanel(page), checksPanel(page), reportPanel(report), activityPanel(page)];
  const right = [uncheckedPanel(moment, report), taskPanels(page), sessionsPanel(page)];
  return [projectHeading(page), chart(page), h("div.columns", h("div", left), h("div", right))];
}

function projectHeading({ card, moment }) {
  return h(
    "div.heading",
    h("p.note", card.project),
    h("h1", folderName(card.project)),
    h("p.chips", checkChips(moment.standings), note("by all sessions, and from a shell")),
  );
}

function reportPanel({ value, error, isOutdated }) {
  if (error) return panel("Report", "", empty(prose(error.message)));
  if (!value) return panel("Report", "", empty("Comparing the latest commit with what was tested…"));
  const verdict = value.tested_as_committed
    ? chip("current", "the commit is what was tested")
    : chip("claim", "the commit is not what was tested");
  const copy = h("button.button", { type: "button", "data-copies": "report" }, "Copy");
  return panel(
    "Report",
    isOutdated ? "updating…" : "Markdown for a pull request, as it stands now",
    h("p.actions", verdict, h("span.note", { id: "copied", "aria-live": "polite" }), copy),
    h("pre", { id: "report" }, value.markdown),
  );
}

// The report knows the whole branch, but only its tests. The status knows every kind, but only the latest session.
function uncheckedPanel({ unchecked_packages: byKind }, report) {
  const missing = new Map(report.value?.unchecked.map((name) => [name, []]));
  for (const [kind, folders] of Object.entries(byKind)) {
    for (const folder of folders) missing.set(folder, [...(missing.get(folder) ?? []), kind]);
  }
  if (!missing.size) return placeholder();
  const list = listOf("ul.rows", ([name, kinds]) => {
    const lack = kinds.length ? `no ${kinds.join(" or ")} has run on it` : "not checked as it is committed";
    return h("li", h("code", name), " ", note(lack));
  });
  return panel("Changed, and not checked", whole(missing.size), firstFew([...missing], SHOWN_UNCHECKED, "more", list));
}

function sessionsPanel({ sessions, session_count: count, name }) {
  if (!count) return panel("Sessions", "", empty("No agent has worked here yet."));
  const items = sessions.map((card) => sessionItem(card));
  const toAll = count > sessions.length && h("p.more", h("a", { href: projectHref(name) }, "All its sessions"));
  return panel("Sessions", "latest on top", h("ul.feed.narrow", items), toAll);
}

// Where the clipboard is refused, the text is selected, so that the keyboard can copy it.
async function copyText({ target }) {
  const text = document.getElementById(target.dataset?.copies);
  if (!text) return;
  const outcome = document.getElementById("copied");
  try {
    await navigator.clipboard.writeText(text.textContent);
    outcome.textContent = "Copied.";
  } catch {
    getSelection().selectAllChildren(text);
    outcome.textContent = "The browser refused, so it is selected for you to copy.";
  }
}

addEventListener("click", copyText);
