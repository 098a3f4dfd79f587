// The ledger's page: what each tool, skill and instruction costs, and whether it is used.

// A heading that starts with # is of a column of numbers.
const LEDGER_COLUMNS = [
  { heading: "Piece", field: "id" },
  { heading: "Kind", field: "kind" },
  { heading: "#Tokens", field: "tokens" },
  { heading: "#Offered", field: "offered" },
  { heading: "#Used", field: "used" },
  { heading: "#Uses an offer", field: "earn_rate" },
  { heading: "#Runs using it", field: "earn_rate_per_run" },
];
const SHOWN_PIECES = 25;
const SHOWN_IDLE_PIECES = 5;

// `chosen` is the key of the project whose ledger this is.
function ledgerView({ value: ledger, error }, projects, chosen) {
  const runs = ledger ? `${plural(ledger.runs_recorded, "run")}. ` : "";
  const caveat = "Tokens are estimates, summed over all requests. What could not be observed is n/a.";
  return [pageHeading("Ledger", runs, caveat), projectTabs(projects, chosen), ledgerContent(ledger, error)];
}

function ledgerContent(ledger, error) {
  if (error) return empty(prose(error.message));
  if (!ledger) return h("p.empty", { "aria-busy": "true" }, "Reading the transcripts…");
  if (!ledger.rows.length) {
    const explanation =
      "The ledger shows which tools, skills and instructions cost tokens and are never used. It needs one model call.";
    return welcome("Nothing to tally yet", explanation);
  }
  const limit = Number(route().query.get("limit")) || SHOWN_PIECES;
  const count = ledger.rows.length;
  const toMore = count > limit && moreLink({ limit: count }, `All ${whole(count)}`);
  const pieces = piecesTable(ledger.rows, chosenSorting(), limit);
  return [
    ledger.idle.length > 0 && idlePanel(ledger.idle),
    h("section.panel.sortable", { "aria-label": "All pieces" }, pieces, toMore),
  ];
}

function projectTabs(projects, chosen) {
  const roots = Object.keys(projects).sort();
  const tabs = roots.map((root) => {
    const { key, label } = projects[root];
    return h("a", { href: here({ project: key }), title: root, "aria-current": key === chosen && "page" }, label);
  });
  return h("nav.tabs", { "aria-label": "Projects" }, tabs);
}

function idlePanel(idle) {
  const draw = (pieces) => table(["Piece", "#Tokens", "To remove it"], pieces.map(idleRow));
  return panel("Offered and never used", whole(idle.length), firstFew(idle, SHOWN_IDLE_PIECES, "more", draw));
}

function idleRow({ kind, id, tokens, removal }) {
  return [[note(`${kind} `), h("strong", id)], amount(tokens), Object.entries(removal).map(removalOf)];
}

// A setting may begin with the file that it goes in, which is kept out of the text that one copies.
function removalOf([host, setting]) {
  const [, file, text] = setting.match(/^(?:(\S+\.\w+): )?(.*)$/s);
  return h("div", note(host, file && `, in ${file}`), h("pre", text));
}

function chosenSorting() {
  const { query } = route();
  const column = LEDGER_COLUMNS.find(({ field }) => field === query.get("sort"));
  return { field: column?.field ?? "tokens", rising: query.get("order") === "up" };
}

function piecesTable(pieces, sorting, limit) {
  const headings = LEDGER_COLUMNS.map(({ heading }) => heading);
  const sorted = pieces.toSorted((a, b) => compareValues(a[sorting.field], b[sorting.field], sorting.rising));
  const rows = sorted.slice(0, limit).map(pieceRow);
  return table(headings, rows, (text, at) => sortingHeading(text, LEDGER_COLUMNS[at], sorting));
}

// What is unknown comes last, in either order.
function compareValues(a, b, rising) {
  if (a === b) return 0;
  if (a == null) return 1;
  if (b == null) return -1;
  const order = a < b ? -1 : 1;
  return rising ? order : -order;
}

// A click turns the order round; on another column, it sorts words up and numbers down.
function sortingHeading(text, { heading, field }, sorting) {
  const isSorted = field === sorting.field;
  const risesNext = isSorted ? !sorting.rising : !heading.startsWith("#");
  const direction = sorting.rising ? "ascending" : "descending";
  const link = h("a", { href: here({ sort: field, order: risesNext ? "up" : "down" }) }, text);
  return h("th", { scope: "col", "aria-sort": isSorted && direction }, link);
}

function pieceRow(piece) {
  const name = [
    h("code", piece.id),
    " ",
    piece.used === 0 && chip("claim", "never used"),
    piece.unmetered && note(piece.basis.join(", ").replaceAll("-", " ")),
  ];
  return [
    name,
    piece.kind,
    amount(piece.tokens),
    whole(piece.offered),
    whole(piece.used),
    percentage(piece.earn_rate, 1),
    percentage(piece.earn_rate_per_run, 0),
  ];
}
