// The overview: what needs attention, then each project with its sessions. Its search and filters are in the URL.

// How many items the overview shows before a link to more.
const LISTED = { alerts: 4, projects: 5, worktrees: 3, sessions: 3, matches: 20 };
const FILTERS = ["q", "project", "host", "state"];
const STATES = {
  attention: ["needs attention", (card) => card.concerns.length > 0],
  blocked: ["blocked", (card) => card.status === "blocked"],
  in_progress: ["in progress", (card) => card.status === "in_progress"],
  completed: ["completed", (card) => card.status === "completed"],
  ended: ["ended unfinished", (card) => card.status === "ended"],
  stale: ["has a stale check", (card) => Object.values(card.checks).includes("stale")],
};
const SIGNS_EXPLAINED = "✓ passed and current, ½ partial, ~ stale, ✗ failed, ? unknown";

// `found` maps the key of each session that the search found to a prompt that shows why. It is null with no search.
function overviewView(overview, found) {
  const { sessions, runs, streams, problems, live, hosts, names } = overview;
  const warnings = h("div", problems.map(problemLine));
  if (!sessions.length && !streams.length && !runs.length) return [warnings, firstVisit(hosts)];
  const { query } = route();
  const isFiltered = FILTERS.some((name) => query.get(name));
  const projects = plural(new Set(Object.values(names)).size, "project");
  return [
    warnings,
    pageHeading("Overview", `${plural(sessions.length, live ? "session" : "recorded session")} in ${projects}`),
    filterBar(overview),
    h("div", isFiltered ? matchingSessions(overview, found) : allProjects(overview)),
    h("p.note.footer", SIGNS_EXPLAINED, ". An earlier session shows its checks as it left them."),
  ];
}

function problemLine(problem) {
  return h("p.concern", chip("claim", "problem"), h("span", problem));
}

function firstVisit(hosts) {
  return welcome(
    "No agent has been seen yet",
    `Run \`stillgreen init\` in a project and start ${hosts} there. It will appear here by itself.`,
    "For past sessions, run `stillgreen dashboard PATH`, or try `stillgreen dashboard --examples`.",
  );
}

function filterBar({ sessions, names }) {
  const byName = (values) => [...new Set(values)].sort().map((value) => [value, value]);
  const states = Object.entries(STATES).map(([state, [label]]) => [state, label]);
  const searchBox = { type: "search", name: "q", placeholder: "Search prompts", "aria-label": "Search prompts" };
  return h(
    "search.filters",
    h("input", searchBox),
    chooser("project", "Project", "All projects", byName(Object.values(names))),
    chooser("host", "Host", "All hosts", byName(sessions.map((card) => card.host))),
    chooser("state", "State", "Any state", states),
  );
}

// The router gives each control the value that the URL has under its name.
function chooser(name, label, anything, choices) {
  const options = [["", anything], ...choices].map(([value, text]) => h("option", { value }, text));
  return h("select", { name, "aria-label": label }, options);
}

function allProjects(overview) {
  const { sessions, runs, streams, names } = overview;
  const projects = [...Map.groupBy(sessions, (card) => names[card.project])];
  const panels = projects.slice(0, LISTED.projects).map(([name, cards]) => {
    const toAll = cards.length > LISTED.sessions && moreLink({ project: name }, `All ${whole(cards.length)} sessions`);
    return projectPanel(overview, name, cards, sessionList(overview, cards.slice(0, LISTED.sessions)), toAll);
  });
  return [
    attentionPanel([...runs, ...sessions], names),
    panels,
    projects.length > LISTED.projects && olderProjectsPanel(projects.slice(LISTED.projects)),
    streams.length > 0 && streamsPanel(streams),
  ];
}

function matchingSessions(overview, found) {
  const { query } = route();
  const { sessions, names } = overview;
  const allows = (name, value) => !query.get(name) || query.get(name) === value;
  const hasState = STATES[query.get("state")]?.[1] ?? (() => true);
  const matches = sessions
    .filter((card) => allows("project", names[card.project]) && allows("host", card.host) && hasState(card))
    .filter((card) => !found || card.key in found);
  const limit = Number(query.get("limit")) || LISTED.matches;
  const projects = [...Map.groupBy(matches.slice(0, limit), (card) => names[card.project])];
  const verb = matches.length === 1 ? "matches" : "match";
  const count = `${whole(matches.length)} of ${plural(sessions.length, "session")} ${verb}`;
  return [
    h("p.note.tally", h("span", { "aria-live": "polite" }, count), " · ", h("a", { href: "#/" }, "Show everything")),
    projects.map(([name, cards]) => projectPanel(overview, name, cards, sessionList(overview, cards, found))),
    matches.length > limit && moreLink({ limit: 3 * limit }, "Show more"),
  ];
}

function attentionPanel(cards, names) {
  const isGrave = (card) => card.concerns.some((concern) => concern.is_grave);
  const troubled = cards.filter((card) => card.concerns.length > 0);
  if (!troubled.length) {
    return panel("Needs attention", "", h("p", chip("passed", "Nothing is blocked, falsely claimed or stalled")));
  }
  const inOrder = troubled.toSorted((a, b) => isGrave(b) - isGrave(a));
  const list = listOf("ul.feed", (card) => alertItem(card, names[card.project] ?? card.project));
  return panel("Needs attention", whole(troubled.length), firstFew(inOrder, LISTED.alerts, "more", list));
}

function alertItem(card, project) {
  const worst = card.concerns.find((concern) => concern.is_grave) ?? card.concerns[0];
  const link = h(
    "a.entry",
    { href: pageHref(card) },
    h("span.title", h("strong", project), " · ", titleOf(card)),
    h("span.chips", card.concerns.map(concernChip)),
    h("span.note.detail", prose(worst.detail)),
    h("span.note.aside", `${card.host} · `, ago(card.active)),
  );
  return h("li", link);
}

// A watched worktree has a line with its checks as they stand, which leads to its page. A recording's folder has none.
function projectPanel({ projects: worktrees }, name, cards, ...content) {
  const folders = [...new Set(cards.map((card) => card.project))];
  const watched = folders.filter((folder) => worktrees[folder]);
  const place = folders.length === 1 ? folders[0] : `${folders.length} folders`;
  const list = listOf("ul.worktrees", (folder) => worktreeLine(worktrees[folder]));
  const lines = watched.length > 0 && firstFew(watched, LISTED.worktrees, "more worktrees", list);
  return panel(name, h("span.path", place), lines, content);
}

function worktreeLine({ key, label, checks, scanned }) {
  const link = h("a.button", { href: `#/project/${key}` }, `Open ${label}`);
  const standings = Object.keys(checks).length ? checkChips(checks) : note("no check has run");
  return h("li", link, standings, h("span.path.note", "files compared at ", when(scanned, CLOCK)));
}

function sessionList({ names, live }, cards, found) {
  const items = cards.map((card) => {
    const folder = folderName(card.project);
    const isElsewhere = folder !== folderName(names[card.project]);
    return sessionItem(card, { folder: isElsewhere && folder, prompt: found?.[card.key], isRecorded: !live });
  });
  return h("ul.feed", items);
}

// `folder` names the worktree, where that is not the project's own. `prompt` is one that a search found.
function sessionItem(card, { folder, prompt, isRecorded } = {}) {
  const facts = [`${card.host} ${card.short_id}`, folder && `in ${folder}`];
  if (card.changed > 0) facts.push(`${plural(card.changed, "file")} changed`);
  const spend = card.tokens != null && ` · ${amount(card.tokens)} tokens`;
  const opening = card.opening && ` · began with “${withoutLinks(card.opening)}”`;
  const isLeft = isRecorded && card.status === "in_progress";
  const status = isLeft ? chip("ended", "left in progress") : chip(card.status);
  const alarms = card.concerns.filter((concern) => concern.kind !== "blocked");
  const link = h(
    "a.entry",
    { href: pageHref(card) },
    h("span.title", highlighted(titleOf(card))),
    h("span.chips", alarms.map(concernChip), checkChips(card.checks, { short: true }), status),
    h("span.note.detail", present(facts).join(" · "), h("span.if-roomy", spend, opening)),
    h("span.note.aside", ago(card.active)),
    prompt && h("span.note.quote", highlighted(prompt)),
  );
  return h("li", link);
}

function titleOf({ goal, extent, short_id: id }) {
  if (extent === "worktree") return "Checks that were run from a shell";
  return withoutLinks(goal) || `Session ${id}`;
}

// Some hosts turn a pasted URL into a Markdown link to itself.
const withoutLinks = (text) => text.replace(/\[(\S+)\]\(\1\)/g, "$1");

// Marks the words of the search in a text.
function highlighted(text) {
  const words = present((route().query.get("q") ?? "").split(/\s+/));
  if (!words.length) return text;
  const literal = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const anyWord = new RegExp(`(${words.map(literal).join("|")})`, "i");
  return text.split(anyWord).map((part, at) => (at % 2 ? h("mark", part) : part));
}

function olderProjectsPanel(projects) {
  const links = projects.map(([name, cards]) =>
    h("a.button", { href: here({ project: name }) }, name, note(` ${whole(cards.length)}`)),
  );
  return panel("Older projects", "with their numbers of sessions", h("p.chips", links));
}
