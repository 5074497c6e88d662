// The page around the sessions: which are shown, the address, the keys and the theme.

const stage = document.querySelector(".stage");
const sources = [...document.querySelectorAll("template[data-session]")];
const pickers = [...document.querySelectorAll(".picker select")];
let activePane;

const address = () => new URLSearchParams(location.hash.slice(1));
const panes = () => [...(stage?.children ?? [])].map((root) => root.pane);
const isOnlySession = () => !sources.length;

function remember(values) {
  const all = address();
  for (const [name, value] of Object.entries(values)) value ? all.set(name, value) : all.delete(name);
  history.replaceState(null, "", `#${all}`);
}

function rememberStep(pane, step) {
  const [session, beside] = panes().map(({ id }) => id);
  remember(isOnlySession() ? { step, find: null } : { session, beside, in: beside && pane.id, step });
}

// In the viewer a session is fetched when it is shown.
async function sessionFrom(source) {
  const { source: url } = source.dataset;
  return url ? parsed(await (await fetch(url)).text()) : source.content.cloneNode(true);
}

async function showSessions(ids) {
  const wanted = [...new Set(ids)].flatMap((id) => sources.find((source) => source.dataset.session === id) ?? []);
  if (!wanted.length) wanted.push(...sources.slice(0, 2));
  const shown = wanted.map((source) => source.dataset.session);
  pickers.forEach((picker, index) => (picker.value = shown[index] ?? ""));
  if (String(shown) === String(panes().map((pane) => pane.id))) return;
  const sessions = await Promise.all(wanted.map(sessionFrom));
  if (shown.some((id, index) => pickers[index].value !== id)) return; // others were chosen meanwhile
  panes().forEach((pane) => pane.dispose());
  stage.replaceChildren(...sessions);
  for (const root of stage.children) new SessionPane(root);
}

async function followAddress() {
  const wanted = address();
  if (!isOnlySession()) await showSessions([wanted.get("session"), wanted.get("beside")]);
  activePane = panes().find((pane) => pane.id === wanted.get("in")) ?? panes()[0];
  if (!activePane) return;
  if (wanted.has("find")) activePane.search.findFrom(wanted.get("find"), Number(wanted.get("step")));
  else if (wanted.has("step")) activePane.pick(Number(wanted.get("step")), { open: true });
  else if (wanted.has("tab")) activePane.showTab(wanted.get("tab"));
  else if (wanted.has("session")) document.querySelector(".picker")?.scrollIntoView();
}

function switchTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme ?? (dark ? "dark" : "light")) === "dark" ? "light" : "dark";
  dispatchEvent(new Event("themechange"));
}

const PAGE_KEYS = { t: switchTheme, "?": () => document.querySelector("#keys").togglePopover() };
const SESSION_KEYS = {
  j: (pane) => pane.pick(pane.step + 1),
  k: (pane) => pane.pick(pane.step - 1),
  g: (pane) => pane.pick(1),
  G: (pane) => pane.pick(pane.count),
  o: (pane) => pane.toggleStep(),
  p: (pane) => pane.terminal?.toggle(),
  n: (pane) => pane.search.next(1),
  N: (pane) => pane.search.next(-1),
  c: (pane) => pane.showTab(pane.tab === "changes" ? "timeline" : "changes"),
  "/": (pane) => pane.search.box.select(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
  const control = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.key);
  const press = control && !event.repeat && (() => (control.select ?? control.click).call(control));
  const action = press || (PAGE_KEYS[event.key] ?? (activePane && SESSION_KEYS[event.key]));
  if (!action) return;
  event.preventDefault();
  action(activePane);
});
document.querySelector(".theme").addEventListener("click", switchTheme);

if (stage) {
  for (const root of stage.children) new SessionPane(root);
  for (const type of ["pointerdown", "focusin"]) {
    stage.addEventListener(type, (event) => (activePane = event.target.closest(".session")?.pane ?? activePane));
  }
  for (const picker of pickers) {
    picker.addEventListener("change", () => {
      remember({ session: pickers[0].value, beside: pickers[1].value, step: null, in: null });
      followAddress();
    });
  }
  addEventListener("hashchange", followAddress);
  followAddress();
} else {
  expandWhenNear(document);
}
