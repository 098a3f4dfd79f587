// Small pieces that every page uses. Each state has a sign and a word, so none is told by colour alone.

const KINDS = ["test", "lint", "typecheck", "build"];
const SIGNS = [
  { tone: "good", sign: "✓", words: ["passed", "completed", "supported", "match"] },
  { tone: "part", sign: "½", words: ["partial"] },
  { tone: "warn", sign: "~", words: ["stale", "changed"] },
  { tone: "warn", sign: "‖", words: ["stalled", "waiting"] },
  { tone: "warn", sign: "!", words: ["unsupported", "claim"] },
  { tone: "warn", sign: "?", words: ["uncertain"] },
  { tone: "bad", sign: "✗", words: ["failed", "blocked", "error", "contradicted", "mismatch", "abandoned"] },
  { tone: "busy", sign: "▸", words: ["running", "in_progress", "ready", "open"] },
  // This is no good news by itself, since a failure can be current too.
  { tone: "plain", sign: "=", words: ["current"] },
  { tone: "plain", sign: "○", words: ["pending"] },
  { tone: "plain", sign: "–", words: ["skipped", "closed", "refused", "interrupted", "ended", "known"] },
];
const UNKNOWN_SIGN = { tone: "plain", sign: "?" };

const note = (...content) => h("span.note", content);
const empty = (...content) => h("p.empty", content);
// Takes the place of a panel that has nothing to show, so that the others keep their nodes when it appears.
const placeholder = () => h("div");

function chip(word, label = spaced(word)) {
  const { tone, sign } = SIGNS.find(({ words }) => words.includes(word)) ?? UNKNOWN_SIGN;
  return h(`span.chip.${tone}`, h("b", { "aria-hidden": "true" }, sign), label !== "" && h("span", label));
}

// A run's "unknown" is no want of news: an operation of it must be reconciled.
function runChip(status) {
  return status === "unknown" ? chip("uncertain", "outcome unknown") : chip(status);
}

function concernChip({ kind, title, is_grave: isGrave }) {
  if (isGrave) return chip("failed", title);
  return chip(kind === "claim" || kind === "fewer_tests" ? "claim" : "stalled", title);
}

function pageHref({ key, extent }) {
  if (extent === "worktree") return `#/project/${key}`;
  return key.startsWith("run-") ? `#/run/${key}` : `#/session/${key}`;
}

// Leads to the list of a project's sessions.
const projectHref = (project) => `#/?${new URLSearchParams({ project })}`;
const moreLink = (changes, text) => h("p.more", h("a", { href: here(changes) }, text));

// Shows each kind's standing. If `short`, the word is there for screen readers alone.
function checkChips(standings, { short = false } = {}) {
  const kinds = Object.keys(standings).sort((a, b) => KINDS.indexOf(a) - KINDS.indexOf(b));
  const chips = kinds.map((kind) => {
    const word = standings[kind];
    const label = [kind, h(short ? "span.unseen" : "span", ` ${word}`)];
    return h("span", { title: `${kind} ${word}` }, chip(word, label));
  });
  return h("span.chips", chips);
}

// Sets what is between backticks as code.
function prose(text) {
  return text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
}

// Makes `content` open an event's evidence, if there is an event.
function evidenceLink(event, ...content) {
  return event ? h("a", { href: here({ event }) }, content) : h("span", content);
}

function panel(title, remark, ...content) {
  return h("section.panel", { "aria-label": title }, h("header", h("h2", title), note(remark)), content);
}

function pageHeading(title, ...remark) {
  return h("div.heading", h("h1", title), h("p.note", remark));
}

// Stands in for a page that has nothing to show yet.
function welcome(title, ...paragraphs) {
  const texts = paragraphs.map((text) => h("p", prose(text)));
  return h("div.welcome", h("h1", title), texts);
}

// A heading that starts with # is of a column of numbers. On a phone, each cell is labelled with its heading.
function table(headings, rows, drawHeading = (text) => h("th", { scope: "col" }, text)) {
  const titles = headings.map((text) => text.replace("#", ""));
  const aligned = (cell, column) => {
    if (headings[column].startsWith("#")) cell.classList.add("number");
    return cell;
  };
  const drawCell = (content, column) => h("td", { "data-label": titles[column] }, content);
  const head = h("tr", titles.map(drawHeading).map(aligned));
  const body = rows.map((row) => h("tr", row.map(drawCell).map(aligned)));
  return h("table", h("thead", head), h("tbody", body));
}

// Lists names with their values, leaving out those that have none.
function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value != null && value !== "");
  const pairs = known.map(([name, value]) => [h("dt", name), h("dd", value)]);
  return h("dl.facts", pairs);
}

// Draws the first few items, and the others behind a disclosure that counts them with `noun`.
function firstFew(items, most, noun, draw) {
  const rest = items.slice(most);
  const disclosure = rest.length > 0 && h("details", h("summary", `${whole(rest.length)} ${noun}`), draw(rest));
  return [draw(items.slice(0, most)), disclosure];
}

// Returns a function that draws some items as the list `name`.
function listOf(name, drawItem) {
  return (items) => h(name, items.map(drawItem));
}

function message({ role, time, text, event }) {
  const who = role === "user" ? "User" : "Agent";
  const byline = h("div.note", evidenceLink(event, h("strong", who)), " ", when(time, CLOCK));
  return h(`li.message.${who.toLowerCase()}`, byline, h("p", text));
}

function planSteps(steps) {
  const items = steps.map((step) => h("li", chip(step.status || "pending"), h("span", step.text || step.id)));
  return h("ul.rows.steps", items);
}
