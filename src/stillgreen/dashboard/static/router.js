// Everything that a page shows is named in its URL, so every view can be linked and every control is a link.
// The data comes from `source`, which served.js or shared.js defines.

// Browsers limit how often the address may change.
const DRAG_INTERVAL_MS = 60;

const banner = document.getElementById("top");
const main = document.getElementById("page");
const dialog = document.getElementById("evidence");

// How far each address was scrolled when it was left.
const scrollPositions = new Map();
// The drawing that is under way, if any. One for another page takes its place, so a slow page holds up no other.
let drawing = null;
let isOutdated = false;
let shownPath = null;
// Where to scroll once the page is drawn; null to stay.
let wantedScroll = null;
// Is set while a move of the slider waits to reach the address.
let dragTimer = null;

async function draw(own) {
  const wanted = route();
  const isNewPage = wanted.path !== shownPath;
  update(banner, [h("span.brand", "still", h("b", "green")), source.header(wanted)]);
  main.ariaBusy = String(isNewPage);
  if (isNewPage) document.title = "stillgreen";
  const content = await source.page(wanted).catch((error) => error);
  if (own !== drawing) return;
  main.ariaBusy = "false";
  showPage(content, isNewPage);
  if (isNewPage && shownPath != null) main.focus({ preventScroll: true });
  shownPath = wanted.path;
  if (!isOutdated) settle(wanted);
  const details = await detailsOf(wanted);
  if (own === drawing) showDetails(details);
}

function showPage(content, isNewPage) {
  // With the server away, what was last seen stays, dimmed, until it is back.
  if (content.isServerAway && !isNewPage) return;
  if (isNewPage) main.replaceChildren();
  const panelWithFocus = document.activeElement?.closest("main .panel");
  update(main, [content instanceof Error ? problemPage(content) : content]);
  // The link that was followed may be gone, as "Go to the latest" is.
  if (panelWithFocus && document.activeElement === document.body) {
    const heir = panelWithFocus.querySelector("input") ?? panelWithFocus.querySelector("a[href]");
    (heir?.isConnected ? heir : main).focus({ preventScroll: true });
  }
}

function problemPage({ message }) {
  return welcome("This page cannot be shown", message);
}

// Gives the controls the values that the address has, and goes to the place on the page.
function settle({ query }) {
  const slider = document.getElementById("slider");
  if (slider && dragTimer == null) slider.value = slider.defaultValue;
  for (const control of main.querySelectorAll("[name]")) {
    const value = query.get(control.name) ?? "";
    if (control.value !== value) control.value = value;
  }
  if (wantedScroll != null) scrollTo(0, wantedScroll);
  wantedScroll = null;
}

// Returns what the dialog is to show, or null.
async function detailsOf(wanted) {
  const failure = wanted.query.get("diff");
  const id = wanted.query.get("event") ?? "";
  if (/^E\d+$/.test(id)) return evidenceView(id, await source.evidence(wanted, id).catch((error) => error));
  if (failure && source.diff) return diffView(failure, await source.diff(wanted, failure).catch((error) => error));
  return null;
}

function showDetails(details) {
  if (details) update(dialog, details);
  if (details && !dialog.open) dialog.showModal();
  if (!details && dialog.open) dialog.close();
}

// However many changes arrive during one drawing, one more drawing follows.
async function redraw() {
  isOutdated = true;
  const { path } = route();
  if (drawing?.path === path) return;
  const own = { path };
  drawing = own;
  try {
    while (isOutdated && own === drawing) {
      isOutdated = false;
      await draw(own);
    }
  } finally {
    if (own === drawing) drawing = null;
  }
}

// An entry of the history is marked when it is shown. So one that has the mark was reached by Back or Forward.
function navigate({ oldURL, newURL }) {
  scrollPositions.set(oldURL, scrollY);
  const [before, after] = [oldURL, newURL].map((url) => new URL(url).hash);
  if (history.state?.wasShown) wantedScroll = scrollPositions.get(newURL) ?? 0;
  else if (placeOf(before) !== placeOf(after)) wantedScroll = 0;
  replaceAddress(location.href);
}

// Another page, or another project's list, is read from its top.
function placeOf(hash) {
  const { path, query } = route(hash);
  return `${path} ${query.get("project")}`;
}

function replaceAddress(address) {
  history.replaceState({ wasShown: true }, "", address);
  redraw();
}

function followSlider(slider) {
  dragTimer ??= setTimeout(() => {
    dragTimer = null;
    replaceAddress(here({ at: slider.value === slider.max ? null : slider.value }));
  }, DRAG_INTERVAL_MS);
}

// A choice is a step in the history, and a typed letter is not.
function followControl({ target: control }) {
  if (control.type === "range") {
    followSlider(control);
    return;
  }
  const address = here({ [control.name]: control.value || null, limit: null });
  if (control.type === "search") replaceAddress(address);
  else location.assign(address);
}

function closeDetails() {
  location.assign(here({ event: null, diff: null }));
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
main.addEventListener("input", followControl);
dialog.addEventListener("cancel", closeDetails);
dialog.addEventListener("click", ({ target, offsetX }) => {
  const isOnBackdrop = target === dialog && offsetX < 0;
  if (isOnBackdrop) closeDetails();
});
source.follow(redraw);
replaceAddress(location.href);
