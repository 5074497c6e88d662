// The terminal pane. It tells `onTime` where playback is, but not of the seeks that it was asked for.

const EAGER_CAST_CHARACTERS = 400_000;
const PAUSE_KEPT_S = 0.4; // at each end of a pause that is skipped

const clockTime = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

class Terminal {
  constructor(pane, pauses, onTime) {
    Object.assign(this, { pane, pauses, onTime, playing: false, time: 0, seeking: 0 });
    for (const name of ["screen", "frame", "speed", "skip", "scrub", "clock", "enlarge", "play", "cast"]) {
      this[name] = pane.querySelector(`.${name}`);
    }
    const { columns, rows } = this.screen.dataset;
    this.screen.style.setProperty("--aspect", (0.6 * columns) / (1.333 * rows));
    this.play.addEventListener("click", () => this.toggle());
    this.speed.addEventListener("change", () => (this.ready &&= this.ready.then(() => this.restart())));
    this.scrub.addEventListener("input", () => this.scrubTo(Number(this.scrub.value)));
    this.enlarge.hidden = !document.fullscreenEnabled;
    this.enlarge.addEventListener("click", () => (document.fullscreenElement ? document.exitFullscreen() : pane.requestFullscreen()));
    new MutationObserver(() => this.showLastLine()).observe(this.frame, { subtree: true, childList: true, characterData: true });
    new ResizeObserver(() => this.showLastLine()).observe(this.screen);
    // A long recording takes seconds to read, so it waits until it is wanted.
    if (this.cast.firstChild.length < EAGER_CAST_CHARACTERS) this.shown = this.seek(Number.MAX_SAFE_INTEGER);
    else this.screen.addEventListener("click", () => this.ready || this.toggle());
  }

  async start() {
    this.screen.ariaBusy = true;
    this.recording ??= await unpack(this.cast);
    this.player = AsciinemaPlayer.create({ data: this.recording }, this.frame, {
      fit: "width",
      controls: false,
      preload: true,
      speed: Number(this.speed.value),
      idleTimeLimit: 1e9, // the player's clock must stay the session's
      terminalFontFamily: getComputedStyle(this.pane).getPropertyValue("--mono"),
    });
    this.player.addEventListener("playing", () => this.setPlaying(true));
    this.player.addEventListener("pause", () => this.setPlaying(false));
    this.player.addEventListener("ended", () => this.setPlaying(false));
    this.player.addEventListener("seeked", () => this.report());
    await this.move(0);
    this.screen.ariaBusy = false;
  }

  async restart() {
    const { playing, time } = this;
    this.dispose();
    await this.start();
    await this.move(time);
    if (playing) await this.player.play();
  }

  // Where the pane is too low for the whole screen, it shows the part that was written last.
  showLastLine() {
    const row = [...this.frame.querySelectorAll(".ap-row")].findLast((row) => row.textContent.trim());
    if (row) this.screen.scrollTop += row.getBoundingClientRect().bottom - this.screen.getBoundingClientRect().bottom + 10;
  }

  setPlaying(playing) {
    const wasPlaying = this.playing;
    this.playing = playing;
    this.pane.classList.toggle("playing", playing);
    clearInterval(this.ticking);
    if (playing) this.ticking = setInterval(() => this.report(), 80);
    else if (wasPlaying) this.report();
  }

  async report() {
    if (this.seeking) return;
    await this.readClock();
    this.onTime(this.time);
    const pause = this.pauses.find(([from, to]) => from + PAUSE_KEPT_S < this.time && this.time < to - 2 * PAUSE_KEPT_S);
    if (pause && this.playing && this.skip.checked) await this.move(pause[1] - PAUSE_KEPT_S);
  }

  async readClock() {
    [this.time, this.duration] = [await this.player.getCurrentTime(), await this.player.getDuration()];
    this.scrub.value = this.duration ? this.time / this.duration : 0;
    this.clock.textContent = `${clockTime(this.time)} / ${clockTime(this.duration)}`;
  }

  async move(time) {
    this.seeking++;
    try {
      await this.player.seek(time);
      await this.readClock();
    } finally {
      this.seeking--;
    }
  }

  async seek(time) {
    await (this.ready ??= this.start());
    await this.move(time);
  }

  async scrubTo(share) {
    await (this.ready ??= this.start());
    await this.move(share * this.duration);
    this.onTime(this.time);
  }

  async toggle() {
    await (this.ready ??= this.start());
    if (this.playing) return this.player.pause();
    if (this.time >= this.duration - 0.001) await this.move(0);
    return this.player.play();
  }

  dispose() {
    clearInterval(this.ticking);
    this.playing = false;
    this.player?.dispose();
  }
}
