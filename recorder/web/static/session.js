// One session on the page: its tabs, and the timeline that joins transcript, waterfall and terminal.

class SessionPane {
  constructor(root) {
    this.root = root;
    this.id = root.dataset.id;
    this.count = Number(root.dataset.steps);
    this.step = 0;
    // For each step that has a time: when it began, where the terminal shows it, and its place on the waterfall.
    const { steps, pauses, seconds } = JSON.parse(this.find(".times").textContent);
    this.times = steps.map(([n, began, shown, x]) => ({ n, began, shown, x }));
    this.seconds = seconds;
    this.search = new Search(this);
    if (this.find(".cast")) this.terminal = new Terminal(this.find(".terminal"), pauses, (time) => this.follow(time));
    root.pane = this;
    root.addEventListener("click", (event) => this.clicked(event));
    expandWhenNear(root);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  clicked(event) {
    const near = (selector) => event.target.closest(selector);
    if (near("[data-tab]")) return this.showTab(near("[data-tab]").dataset.tab);
    if (near("[data-file]")) return this.showFile(near("[data-file]").dataset.file);
    if (near(".lanes")) return this.pickAt(event.clientX, near(".lanes").getBoundingClientRect());
    if (near("[data-go]") && !event.metaKey && !event.ctrlKey) {
      event.preventDefault();
      return this.pick(Number(near("[data-go]").dataset.go), { open: true });
    }
    if (near(".step")) this.pick(Number(near(".step").dataset.step), { scroll: false });
  }

  showTab(name) {
    this.tab = name;
    for (const tab of this.root.querySelectorAll("[data-tab]")) tab.ariaSelected = tab.dataset.tab === name;
    for (const panel of this.root.querySelectorAll("[data-panel]")) panel.hidden = panel.dataset.panel !== name;
  }

  async showFile(index) {
    this.showTab("changes");
    (await this.reach("changes", Number(index), `[data-diff="${index}"]`))?.scrollIntoView();
  }

  // The element, unpacked first if need be.
  async reach(panel, n, selector) {
    const parts = [...this.root.querySelectorAll(`[data-panel="${panel}"] .packed`)];
    const part = parts.find(({ dataset }) => Number(dataset.first) <= n && n <= Number(dataset.last));
    if (part) await expand(part);
    return this.find(selector);
  }

  pickAt(x, box) {
    const share = (100 * (x - box.left)) / box.width;
    const distance = (time) => Math.abs(time.x - share);
    this.pick(this.times.reduce((best, time) => (distance(time) < distance(best) ? time : best)).n);
  }

  // The reader chose this step: the terminal and the address follow.
  async pick(n, { scroll = true, open = false } = {}) {
    if (!(n >= 1 && n <= this.count)) return;
    this.showTab("timeline");
    const time = this.times.findLast((time) => time.n <= n);
    if (time) {
      this.terminal?.seek(time.shown);
      this.movePlayhead(time.x);
    }
    rememberStep(this, n);
    return this.mark(n, scroll, open);
  }

  // The terminal moved: the step follows.
  follow(now) {
    const time = this.times.findLast((time) => time.began <= now) ?? this.times[0];
    if (!time) return;
    const next = this.times.find((other) => other.began > now);
    this.movePlayhead(Math.min(time.x + (100 * (now - time.began)) / this.seconds, next?.x ?? 100));
    if (time.n !== this.step) this.mark(time.n, panes().every((pane) => pane === this || !pane.terminal?.playing), false);
  }

  movePlayhead(x) {
    this.find(".playhead")?.style.setProperty("left", `${Math.max(x, 0)}%`);
  }

  async mark(n, scroll, open) {
    this.step = n;
    const step = await this.reach("timeline", n, `[data-step="${n}"]`);
    if (this.step !== n || !step) return;
    this.find(".step[aria-current]")?.removeAttribute("aria-current");
    step.ariaCurrent = "step";
    this.find(".position").textContent = `Step ${n.toLocaleString("en")} of ${this.count.toLocaleString("en")}`;
    if (open) step.querySelectorAll("details").forEach((details) => (details.open = true));
    if (scroll) this.reveal(step.querySelector(".row"));
    return step;
  }

  // Bring it into the part of the window that the tabs, and a terminal above the transcript, leave free.
  reveal(target) {
    const side = this.find(".side");
    const above = side.offsetLeft === this.find(".steps").offsetLeft && getComputedStyle(side).position === "sticky";
    const covered = this.find(".bar").offsetHeight + (above ? side.offsetHeight : 0);
    const { top } = target.getBoundingClientRect();
    if (top < covered || top > innerHeight - 90) scrollBy(0, top - covered - (innerHeight - covered) / 4);
  }

  toggleStep() {
    const details = this.find(".step[aria-current] > details");
    if (details) details.open = !details.open;
  }

  dispose() {
    this.terminal?.dispose();
  }
}
