// Everything that a page shows is named in its URL, so every view can be linked and every control is a link.

const [banner, main, dialog] = ["top", "page", "evidence"].map((id) => document.getElementById(id));
let drawing = false, outdated = false, shownPath = null, dragged = null;

async function draw() {
  const now = route(), id = now.query.get("event")?.match(/^E\d+$/)?.[0];
  update(banner, [h("span.brand", "still", h("b", "green")), source.header(now)]);
  if (now.path !== shownPath) document.title = "stillgreen";
  try {
    update(main, [await source.page(now)]);
  } catch (error) {
    // With the server away, what was last seen stays, dimmed, until it is back.
    if (!(error instanceof TypeError && now.path === shownPath)) update(main, [empty(prose(error.message))]);
  }
  const slider = document.getElementById("slider");
  if (slider && !outdated && dragged == null) slider.value = slider.defaultValue;
  if (now.path !== shownPath && shownPath != null) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  shownPath = now.path;
  if (id) update(dialog, evidenceView(id, await source.evidence(now, id).catch((error) => error)));
  if (Boolean(id) !== dialog.open) id ? dialog.showModal() : dialog.close();
}

// However many changes arrive during one drawing, one more drawing follows.
async function redraw() {
  outdated = true;
  if (drawing) return;
  drawing = true;
  try {
    while (outdated) {
      outdated = false;
      await draw();
    }
  } finally {
    drawing = false;
  }
}

addEventListener("hashchange", redraw);
main.addEventListener("input", ({ target }) => {
  // Browsers limit how often the address may change.
  dragged ??= setTimeout(() => {
    dragged = null;
    history.replaceState(null, "", here({ at: target.value === target.max ? null : target.value }));
    redraw();
  }, 60);
});
dialog.addEventListener("cancel", () => location.assign(here({ event: null })));
dialog.addEventListener("click", ({ target, offsetX }) => target === dialog && offsetX < 0 && location.assign(here({ event: null })));
source.follow(redraw);
redraw();
