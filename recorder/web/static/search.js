// Search in all steps of a session, also those that are folded or still packed.

class Search {
  constructor(pane) {
    this.pane = pane;
    this.box = pane.find(".search input");
    this.found = [];
    this.box.addEventListener("input", () => (this.running = this.run()));
    this.box.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.next(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") this.box.blur();
    });
  }

  // [step, its text in lower case], in order.
  async readSteps() {
    const read = (step) => [Number(step.dataset.step), step.textContent.toLowerCase()];
    const parts = [...this.pane.find(".steps").children].map(async (part) => {
      if (!part.matches(".packed")) return part.matches(".step") ? [read(part)] : [];
      return [...parsed(await unpack(part.firstElementChild)).children].map(read);
    });
    return (await Promise.all(parts)).flat();
  }

  // For a link from the viewer's search. The step is shown even if the page spaces the text differently.
  async findFrom(text, step) {
    this.box.value = text;
    await (this.running = this.run(step));
    if (!this.found.includes(step)) await this.pane.pick(step, { open: true });
  }

  async run(from = 0) {
    const query = (this.query = this.box.value.toLowerCase());
    const steps = query ? await (this.steps ??= this.readSteps()) : [];
    if (query !== this.query) return;
    this.found = steps.filter(([, text]) => text.includes(query)).map(([n]) => n);
    this.at = Math.max(this.found.indexOf(from), 0);
    await this.show();
  }

  async next(direction) {
    await this.running;
    this.at = (this.at + direction + this.found.length) % this.found.length;
    await this.show();
  }

  async show() {
    const { length } = this.found;
    this.pane.find(".search output").value = length ? `${this.at + 1} of ${length}` : this.query ? "No match" : "";
    CSS.highlights?.delete("found");
    const step = length && (await this.pane.pick(this.found[this.at], { open: true }));
    const ranges = step ? rangesOf(this.query, step) : [];
    if (!ranges.length) return;
    CSS.highlights?.set("found", new Highlight(...ranges));
    const box = ranges[0].startContainer.parentElement.closest("pre, .lines");
    box?.scrollBy(0, ranges[0].getBoundingClientRect().top - box.getBoundingClientRect().top - 60);
    this.pane.reveal(ranges[0]);
  }
}

// A match may run across the elements that highlighting and Markdown make.
function rangesOf(query, root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const text = root.textContent.toLowerCase();
  let node = walker.nextNode();
  let before = 0;
  const place = (index) => {
    while (index > before + node.length && walker.nextNode()) [before, node] = [before + node.length, walker.currentNode];
    return [node, Math.min(index - before, node.length)];
  };
  const ranges = [];
  for (let at = text.indexOf(query); at >= 0 && ranges.length < 200; at = text.indexOf(query, at + query.length)) {
    const range = new Range();
    const [first, offset] = place(at + 1);
    range.setStart(first, offset - 1);
    range.setEnd(...place(at + query.length));
    ranges.push(range);
  }
  return ranges;
}
