// Only in the local viewer: keep what is marked `data-live` up to date, and apply filters as they are chosen.

const REFRESH_MS = 1500;

async function refresh(element) {
  const response = await fetch(element.dataset.live);
  if (response.status !== 200) return; // 204: nothing has changed
  const fresh = parsed(await response.text()).firstElementChild;
  if (!element.isConnected || element.pane?.terminal?.playing) return;
  for (const { value } of element.querySelectorAll("input[type=checkbox]:checked")) {
    fresh.querySelector(`input[value="${CSS.escape(value)}"]`)?.setAttribute("checked", "");
  }
  element.replaceWith(fresh);
  if (element.pane) carryOver(element.pane, new SessionPane(fresh));
}

function carryOver(stale, pane) {
  stale.dispose();
  if (activePane === stale) activePane = pane;
  pane.search.box.value = stale.search.box.value;
  if (stale.step) pane.pick(stale.step, { scroll: false, open: stale.find("[aria-current] > details")?.open });
  pane.showTab(stale.tab ?? "timeline");
}

async function keepFresh() {
  const typing = (element) => element.querySelector("input[type=search]:focus, input[type=text]:focus");
  const live = document.hidden ? [] : [...document.querySelectorAll("[data-live]")];
  await Promise.allSettled(live.filter((element) => !typing(element)).map(refresh));
  setTimeout(keepFresh, REFRESH_MS);
}

setTimeout(keepFresh, REFRESH_MS);
for (const filter of document.querySelectorAll(".filters select")) {
  filter.addEventListener("change", () => filter.form.submit());
}
