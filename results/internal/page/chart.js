
// A timeline is drawn in full without this script. It adds zoom, which moves the
// box of every track, and readings under the pointer.
for (const chart of document.querySelectorAll(".timeline")) {
  const BOX = 1000, DEEPEST = 64, LEAST_DRAG = 6;
  const length = Number(chart.dataset.seconds);
  const [rows, axis, cursor, status] = [".rows", ".axis", ".cursor", "output"].map(name => chart.querySelector(name));
  const hint = status.textContent, tick = axis.firstElementChild;
  const readouts = [...chart.querySelectorAll("[data-readings]")].map(element => ({
    element, resting: element.textContent, step: Number(element.dataset.step), values: element.dataset.readings.split("|"),
  }));
  const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
  let from = 0, width = length, dragStart = null;
  const describe = () => width < length ? `Showing ${from.toFixed(3)} s to ${(from + width).toFixed(3)} s.` : hint;

  const drawAxis = () => {
    const rough = width / clamp(axis.getBoundingClientRect().width / 70, 2, 10);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
    axis.replaceChildren();
    for (let i = Math.ceil(from / step); i * step <= from + width; i++) {
      const label = axis.appendChild(tick.cloneNode());
      label.setAttribute("x", `${100 * (i * step - from) / width}%`);
      label.textContent = `${Number((i * step).toFixed(9))} s`;
    }
  };

  const show = (middle, wanted) => {
    width = clamp(wanted, length / DEEPEST, length);
    from = clamp(middle - width / 2, 0, length - width);
    for (const track of chart.querySelectorAll(".track")) {
      track.setAttribute("viewBox", `${BOX * from / length} 0 ${BOX * width / length} 100`);
    }
    const whole = width === length;
    const spent = { earlier: from === 0, later: from === length - width, in: width === length / DEEPEST, out: whole, reset: whole };
    for (const button of chart.querySelectorAll("[data-move]")) button.disabled = spent[button.dataset.move];
    status.textContent = describe();
    drawAxis();
  };

  const moves = { earlier: [0, 1], later: [1, 1], in: [.5, .5], out: [.5, 2], reset: [.5, Infinity] };
  for (const button of chart.querySelectorAll("[data-move]")) {
    const [middle, factor] = moves[button.dataset.move];
    button.addEventListener("click", () => show(from + middle * width, factor * width));
  }
  for (const link of document.querySelectorAll(`a[href="#${chart.closest("[id]").id}"][data-from]`)) {
    const start = Number(link.dataset.from), end = Number(link.dataset.to);
    link.addEventListener("click", () => show((start + end) / 2, Math.max(1.5 * (end - start), length / 16)));
  }

  const xOf = event => {
    const { left, right } = axis.getBoundingClientRect();
    return clamp(event.clientX, left, right);
  };
  const timeAt = x => {
    const box = axis.getBoundingClientRect();
    return from + width * (x - box.left) / box.width;
  };
  // read shows the values at a time, or with null puts back what was there.
  const read = at => {
    cursor.hidden = at === null;
    status.textContent = at === null ? describe() : `At ${at.toFixed(3)} s`;
    for (const { element, resting, step, values } of readouts) {
      element.textContent = at === null ? resting : values[Math.min(Math.floor(at / step), values.length - 1)] || "–";
      element.classList.toggle("reading", at !== null);
    }
  };
  const follow = event => {
    if (dragStart === null && !event.target.closest(".track")) return read(null);
    const x = xOf(event), other = dragStart ?? x;
    cursor.style.left = `${Math.min(x, other) - rows.getBoundingClientRect().left}px`;
    cursor.style.width = `${Math.abs(x - other)}px`;
    read(timeAt(x));
  };
  rows.addEventListener("pointermove", follow);
  rows.addEventListener("pointerdown", event => {
    if (event.button !== 0 || !event.target.closest(".track")) return;
    dragStart = xOf(event);
    rows.setPointerCapture(event.pointerId);
    follow(event);
  });
  rows.addEventListener("pointerup", event => {
    const start = dragStart, end = xOf(event);
    dragStart = null;
    if (start === null || Math.abs(end - start) < LEAST_DRAG) return;
    read(null);
    show(timeAt((start + end) / 2), Math.abs(timeAt(end) - timeAt(start)));
  });
  rows.addEventListener("pointercancel", () => {
    dragStart = null;
    read(null);
  });
  // A finger leaves as soon as it lifts, and its reading should stay.
  rows.addEventListener("pointerleave", event => event.pointerType === "touch" || read(null));
  window.addEventListener("resize", drawAxis);
  chart.classList.add("zoomable");
  show(0, length);
}
