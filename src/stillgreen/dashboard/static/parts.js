// Small pieces that every page uses. Each state has a sign and a word, so none is told by colour alone.

const KINDS = ["test", "lint", "typecheck", "build"];
const SIGNS = {
  passed: ["good", "✓"], current: ["good", "✓"], completed: ["good", "✓"], supported: ["good", "✓"], match: ["good", "✓"],
  partial: ["part", "½"], stale: ["warn", "~"], stalled: ["warn", "‖"], waiting: ["warn", "‖"], changed: ["warn", "~"],
  failed: ["bad", "✗"], blocked: ["bad", "✗"], error: ["bad", "✗"], contradicted: ["bad", "✗"], mismatch: ["bad", "✗"],
  abandoned: ["bad", "✗"], unsupported: ["warn", "!"], claim: ["warn", "!"], uncertain: ["warn", "?"],
  running: ["busy", "▸"], in_progress: ["busy", "▸"], ready: ["busy", "▸"], open: ["busy", "▸"],
  pending: ["plain", "○"], skipped: ["plain", "–"], closed: ["plain", "–"], refused: ["plain", "–"], interrupted: ["plain", "–"],
  ended: ["plain", "–"],
};

function chip(word, label = spaced(word)) {
  const [tone, sign] = Object.hasOwn(SIGNS, word) ? SIGNS[word] : ["plain", "?"];
  return h(`span.chip.${tone}`, h("b", { "aria-hidden": "true" }, sign), h("span", label));
}

const checkChips = (checks, short) =>
  h("span.chips", Object.entries(checks).sort(([a], [b]) => KINDS.indexOf(a) - KINDS.indexOf(b)).map(([kind, word]) => h("span", { title: `${kind} ${word}` }, chip(word, [kind, h(short ? "span.unseen" : "span", ` ${word}`)]))));
const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
const evidenceLink = (event, ...content) => (event ? h("a", { href: here({ event }) }, content) : h("span", content));
const empty = (...content) => h("p.empty", content);

function panel(title, note, ...content) {
  return h("section.panel", { "aria-label": title }, h("header", h("h2", title), h("span.note", note)), content);
}

// A heading that starts with # is of a column of numbers. On a phone, each cell is labelled with its heading.
function table(headings, rows, heading = (text) => h("th", { scope: "col" }, text)) {
  const texts = headings.map((text) => text.replace("#", ""));
  const marked = (cell, at) => (headings[at].startsWith("#") && cell.classList.add("number"), cell);
  const cells = (row) => row.map((cell, at) => marked(h("td", { "data-label": texts[at] }, cell), at));
  return h("table", h("thead", h("tr", texts.map(heading).map(marked))), h("tbody", rows.map((row) => h("tr", cells(row)))));
}

function facts(pairs) {
  return h("dl.facts", Object.entries(pairs).map(([name, value]) => value != null && value !== "" && [h("dt", name), h("dd", value)]));
}

// The leading items, and the others behind a disclosure.
function some(items, most, noun, draw) {
  const rest = items.slice(most);
  return [draw(items.slice(0, most)), rest.length > 0 && h("details", h("summary", `${whole(rest.length)} ${noun}`), draw(rest))];
}

function message(role, time, text, event) {
  const who = role === "user" ? "User" : "Agent";
  return h(`li.message.${who.toLowerCase()}`, h("div.note", evidenceLink(event, h("strong", who)), " ", when(time, CLOCK)), h("p", text));
}
