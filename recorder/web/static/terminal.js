// The terminal pane. It tells `onTime` where playback is, but not of the seeks that it was asked for.

const EAGER_CAST_CHARACTERS = 200_000;

class Terminal {
  constructor(pane, markers, onTime) {
    Object.assign(this, { pane, markers, onTime, playing: false, time: 0 });
    this.speed = pane.querySelector(".speed");
    this.speed.addEventListener("change", () => (this.ready &&= this.ready.then(() => this.restart())));
    const screen = pane.querySelector(".screen");
    const { columns, rows } = screen.dataset;
    screen.style.aspectRatio = (0.6 * columns) / (1.333 * rows + 4);
    // A long recording takes seconds to read, so it waits until it is wanted.
    if (pane.querySelector(".cast").firstChild.length < EAGER_CAST_CHARACTERS) this.seek(Number.MAX_SAFE_INTEGER);
    else screen.addEventListener("click", () => this.ready || this.toggle());
  }

  async start() {
    this.cast ??= await unpack(this.pane.querySelector(".cast"));
    this.player = AsciinemaPlayer.create({ data: this.cast }, this.pane.querySelector(".screen"), {
      fit: "both",
      controls: true,
      preload: true,
      speed: Number(this.speed.value),
      markers: this.markers,
      idleTimeLimit: 1e9, // the player's clock must stay the session's
      terminalFontFamily: getComputedStyle(this.pane).getPropertyValue("--mono"),
    });
    this.player.addEventListener("playing", () => this.setPlaying(true));
    this.player.addEventListener("pause", () => this.setPlaying(false));
    this.player.addEventListener("ended", () => this.setPlaying(false));
    this.player.addEventListener("seeked", () => this.seeking || this.report());
  }

  async restart() {
    const { playing, time } = this;
    this.dispose();
    await this.start();
    await this.move(time);
    if (playing) await this.player.play();
  }

  setPlaying(playing) {
    const wasPlaying = this.playing;
    this.playing = playing;
    this.pane.classList.toggle("playing", playing);
    clearInterval(this.clock);
    if (playing) this.clock = setInterval(() => this.report(), 80);
    else if (wasPlaying) this.report();
  }

  async report() {
    if (this.seeking) return;
    this.show(await this.player.getCurrentTime());
    this.onTime(this.time);
  }

  show(time) {
    this.pane.dataset.time = this.time = time;
  }

  async move(time) {
    this.seeking = (this.seeking ?? 0) + 1;
    try {
      await this.player.seek(time);
      this.show(await this.player.getCurrentTime());
    } finally {
      this.seeking--;
    }
  }

  async seek(time) {
    await (this.ready ??= this.start());
    await this.move(time);
  }

  async toggle() {
    await (this.ready ??= this.start());
    if (this.playing) return this.player.pause();
    if (this.time >= (await this.player.getDuration()) - 0.001) await this.move(0);
    return this.player.play();
  }

  dispose() {
    clearInterval(this.clock);
    this.playing = false;
    this.player?.dispose();
  }
}
