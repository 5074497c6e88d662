// Only in the local viewer: keep what is marked `data-live` up to date, apply filters at once, and keep the theme.

const REFRESH_MS = 1500;

async function refresh(element) {
  const response = await fetch(element.dataset.live);
  if (response.status !== 200) return; // 204: nothing has changed
  const fresh = parsed(await response.text()).firstElementChild;
  if (!element.isConnected || element.pane?.terminal?.playing) return;
  for (const { value } of element.querySelectorAll("input[type=checkbox]:checked")) {
    fresh.querySelector(`input[value="${CSS.escape(value)}"]`)?.setAttribute("checked", "");
  }
  if (element.pane) await carryOver(element.pane, fresh);
  else element.replaceWith(fresh);
}

// The reader keeps their place, and one who was at the end stays at the end.
async function carryOver(stale, root) {
  const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 40;
  const top = scrollY;
  const read = [...stale.root.querySelectorAll(".step")];
  const old = { screen: stale.find(".screen"), scrolled: stale.find(".screen")?.scrollTop };
  stale.root.replaceWith(root);
  const pane = new SessionPane(root);
  if (activePane === stale) activePane = pane;
  pane.search.box.value = stale.search.box.value;
  pane.find("[name=note]").value = stale.find("[name=note]").value;
  for (const step of read) {
    const fresh = await pane.reach("timeline", Number(step.dataset.step), `[data-step="${step.dataset.step}"]`);
    if (step.querySelector(":scope > details[open]")) fresh?.querySelector("details")?.setAttribute("open", "");
  }
  if (stale.step) pane.pick(stale.step, { scroll: false });
  pane.showTab(stale.tab ?? "timeline");
  scrollTo(0, atEnd ? document.documentElement.scrollHeight : top);
  if (old.screen && pane.terminal) {
    // The old picture covers the new player until that has drawn its own.
    old.screen.className = "stale";
    pane.find(".screen").before(old.screen);
    old.screen.scrollTop = old.scrolled;
    await (pane.terminal.shown ?? (stale.terminal.ready && !stale.step && pane.terminal.seek(Number.MAX_SAFE_INTEGER)));
    await new Promise((drawn) => setTimeout(drawn, 100));
    old.screen.remove();
  }
  stale.dispose();
}

async function keepFresh() {
  const began = performance.now();
  const inUse = (element) =>
    element.querySelector("input[type=search]:focus, input[type=text]:focus, :fullscreen") ||
    (!getSelection().isCollapsed && element.contains(getSelection().anchorNode));
  const live = document.hidden ? [] : [...document.querySelectorAll("[data-live]")];
  await Promise.allSettled(live.filter((element) => !inUse(element)).map(refresh));
  setTimeout(keepFresh, Math.max(REFRESH_MS, 3 * (performance.now() - began))); // watching must not slow the agent
}

setTimeout(keepFresh, REFRESH_MS);
for (const filter of document.querySelectorAll(".filters select")) {
  filter.addEventListener("change", () => filter.form.submit());
}
if (sessionStorage.theme) document.documentElement.dataset.theme = sessionStorage.theme;
addEventListener("themechange", () => (sessionStorage.theme = document.documentElement.dataset.theme));
