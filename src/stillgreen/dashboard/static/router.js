// Everything that a page shows is named in its URL, so every view can be linked and every control is a link.
// The data comes from `source`, which served.js or shared.js defines.

// Browsers limit how often the address may change.
const DRAG_INTERVAL_MS = 60;

const banner = document.getElementById("top");
const main = document.getElementById("page");
const dialog = document.getElementById("evidence");

let isDrawing = false;
let isOutdated = false;
let shownPath = null;
// Is set while a move of the slider waits to reach the address.
let dragTimer = null;

async function draw() {
  const wanted = route();
  const isNewPage = wanted.path !== shownPath;
  update(banner, [h("span.brand", "still", h("b", "green")), source.header(wanted)]);
  if (isNewPage) document.title = "stillgreen";
  await drawPage(wanted, isNewPage);
  const slider = document.getElementById("slider");
  if (slider && !isOutdated && dragTimer == null) slider.value = slider.defaultValue;
  if (isNewPage && shownPath != null) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  shownPath = wanted.path;
  await drawEvidence(wanted);
}

async function drawPage(wanted, isNewPage) {
  try {
    update(main, [await source.page(wanted)]);
  } catch (error) {
    // With the server away, what was last seen stays, dimmed, until it is back.
    const isServerAway = error instanceof TypeError;
    if (isNewPage || !isServerAway) update(main, [empty(prose(error.message))]);
  }
}

async function drawEvidence(wanted) {
  const id = wanted.query.get("event") ?? "";
  if (!/^E\d+$/.test(id)) {
    if (dialog.open) dialog.close();
    return;
  }
  const events = await source.evidence(wanted, id).catch((error) => error);
  update(dialog, evidenceView(id, events));
  if (!dialog.open) dialog.showModal();
}

// However many changes arrive during one drawing, one more drawing follows.
async function redraw() {
  isOutdated = true;
  if (isDrawing) return;
  isDrawing = true;
  try {
    while (isOutdated) {
      isOutdated = false;
      await draw();
    }
  } finally {
    isDrawing = false;
  }
}

function followSlider({ target: slider }) {
  dragTimer ??= setTimeout(() => {
    dragTimer = null;
    const at = slider.value === slider.max ? null : slider.value;
    history.replaceState(null, "", here({ at }));
    redraw();
  }, DRAG_INTERVAL_MS);
}

function closeEvidence() {
  location.assign(here({ event: null }));
}

addEventListener("hashchange", redraw);
main.addEventListener("input", followSlider);
dialog.addEventListener("cancel", closeEvidence);
dialog.addEventListener("click", ({ target, offsetX }) => {
  const isOnBackdrop = target === dialog && offsetX < 0;
  if (isOnBackdrop) closeEvidence();
});
source.follow(redraw);
redraw();
