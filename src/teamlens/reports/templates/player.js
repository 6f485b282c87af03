async function loadImage(source) {
  const image = new Image();
  image.src = source;
  await image.decode();
  return image;
}

async function startPlayer(player) {
  const part = (selector) => player.querySelector(selector);
  const data = JSON.parse(part("script").textContent);
  const [backdrop, ...sprites] = await Promise.all([data.backdrop, ...data.sprites].map(loadImage));
  const canvas = part("canvas").getContext("2d");
  const scores = player.querySelectorAll(".board b");
  const tabs = player.querySelectorAll(".tabs button");
  const stepsHeldAtEnd = 2 * data.stepsPerSecond;
  let replay, last, position, shown, playing = false, previousTime = null;

  function show(step) {
    if (step === shown) return;
    shown = step;
    canvas.drawImage(backdrop, 0, 0);
    for (const [index, x, y, angle, opacity] of replay.frames[step]) {
      const sprite = sprites[index];
      canvas.save();
      canvas.globalAlpha = opacity;
      canvas.translate(x, y);
      canvas.rotate(angle * Math.PI / 180);
      canvas.drawImage(sprite, -sprite.width / 2, -sprite.height / 2);
      canvas.restore();
    }
    replay.returns[step].forEach((total, agent) => { scores[agent].textContent = total; });
    part("input").value = step;
    part(".clock").textContent = (step === last && replay.outcome) || `step ${step}`;
  }

  function choose(index) {
    replay = data.replays[index];
    last = part("input").max = replay.frames.length - 1;
    tabs.forEach((tab, own) => tab.setAttribute("aria-pressed", own === index));
    position = 0;
    shown = -1;
    show(0);
  }

  function setPlaying(wanted) {
    playing = wanted;
    part(".toggle").textContent = playing ? "Pause" : "Play";
  }

  function advance(time) {
    // Capped, so that a tab that was hidden does not leap ahead.
    const seconds = Math.min((time - (previousTime ?? time)) / 1000, 0.1);
    previousTime = time;
    if (playing) position += seconds * data.stepsPerSecond * part("select").value;
    if (position > last + stepsHeldAtEnd) position = 0;
    show(Math.min(Math.floor(position), last));
    requestAnimationFrame(advance);
  }

  part(".toggle").onclick = part("canvas").onclick = () => setPlaying(!playing);
  part("input").oninput = (event) => {
    setPlaying(false);
    position = Number(event.target.value);
    show(position);
  };
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  tabs.forEach((tab, index) => { tab.onclick = () => choose(index); });
  choose(0);
  requestAnimationFrame(advance);
}

document.querySelectorAll(".player").forEach(startPlayer);
