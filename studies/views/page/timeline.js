// The step in time: a row for each unit and each kind of link, and under them the HBM held.

const TIMELINE = { gutter: 104, ruler: 22, lane: 20, gap: 6, memory: 120 };
const TRACK_COLOURS = { Loops: "overhead", MXU: "compute", "Vector unit": "vector", SparseCore: "sparse", HBM: "memory",
  "To host": "host", "From host": "host" };
const trackColour = (name) => TRACK_COLOURS[name] ?? "network";

// Times are in seconds. A slice goes in the first lane that is free when it starts. Loops nest in
// lanes of full height, and collectives that run together share their row.
function readTracks(timeline) {
  let top = TIMELINE.ruler + TIMELINE.gap;
  return timeline.tracks.filter((track) => track.slices.length).map((track) => {
    let freePs = [];
    const slices = track.slices.map(([index, startPs, lengthPs, trip, folded]) => {
      if (freePs.every((time) => time <= startPs)) freePs = [];
      const op = timeline.ops[index], lane = [...freePs, 0].findIndex((time) => time <= startPs);
      freePs[lane] = startPs + lengthPs;
      op.track ??= track.name;
      const name = folded ? `trips ${trip} to ${trip + folded - 1}, folded` : trip ? `trip ${trip}` : op.name;
      return { op, name, trip, folded, lane, crowd: freePs, start: startPs / 1e12, end: (startPs + lengthPs) / 1e12 };
    });
    const isCrowded = slices.filter((slice) => slice.lane > 0).length > slices.length / 5;
    const lanes = track.name === "Loops" ? largest(slices.map((slice) => slice.lane + 1)) : 1 + isCrowded;
    const row = { name: track.name, slices, top, height: lanes * TIMELINE.lane };
    for (const slice of slices) {
      slice.height = Math.min(TIMELINE.lane, row.height / slice.crowd.length);
      slice.top = top + slice.lane * slice.height;
    }
    top += row.height + TIMELINE.gap;
    return row;
  });
}

const shapesOf = (op) => [op.operands, op.results].filter(Boolean).join(" → ");

function opTip(op) {
  return [op.name, !op.name.includes(op.location) && op.location, shapesOf(op), op.fused && `fuses ${op.fused}`,
    op.algorithm && `${formatBytes(op.bytes)}${op.over ? ` over ${op.over}` : ""}, by ${op.algorithm}`, op.reason,
    "compute_s" in op && `${formatSeconds(op.compute_s)} of arithmetic; ${formatSeconds(op.memory_s)} to move ${formatBytes(op.hbm_bytes)} of HBM`,
    "trips" in op && formatCount(op.trips, "trip"), `${formatSeconds(op.time_s)} a run; ${formatCount(op.runs, "run")} in the step`];
}

function sliceTip(slice) {
  const when = `${formatSeconds(slice.end - slice.start)}, from ${formatSeconds(slice.start)}`;
  return [...(slice.trip ? [slice.name, `of ${slice.op.name}`] : opTip(slice.op)), `here: ${when}`];
}

function drawRuler(pen, view, xOf, width, height) {
  const ticks = roundTicks(view.start, view.end, Math.max((width - TIMELINE.gutter) / 110, 1));
  for (const tick of ticks) {
    const label = tick ? inUnits(tick * 1e9, 1000, TIME_UNITS, (amount) => Number(amount.toPrecision(11))) : "0";
    strokeLine(pen, [xOf(tick), TIMELINE.ruler - 4], [xOf(tick), height], themeColour("rule"));
    drawText(pen, label, xOf(tick), 8, themeColour("faint"), xOf(tick) > width - 30 ? "right" : "center");
  }
}

// A name that is too long loses its outer scopes first, and then its end.
function fitText(pen, name, room) {
  const text = pen.measureText(name).width > room ? name.replace(/^\S*(\]\.|\/(?=[^/\s]*\/))/, "") : name;
  const kept = Math.floor((text.length * room) / pen.measureText(text).width) - 2;
  return kept + 2 >= text.length ? text : `${text.slice(0, kept)}…`;
}

function drawTrack(pen, track, view, xOf, width) {
  const [colour, onColour, ink] = [trackColour(track.name), "on-colour", "ink"].map(themeColour);
  drawText(pen, track.name, 0, track.top + TIMELINE.lane / 2, ink);
  for (const slice of track.slices) {
    if (slice.end < view.start || slice.start > view.end) continue;
    const left = Math.max(xOf(slice.start), TIMELINE.gutter), length = Math.min(xOf(slice.end), width) - left;
    const isPale = slice.folded || !slice.name.toLowerCase().includes(view.sought);
    pen.globalAlpha = isPale ? 0.22 : 1;
    pen.fillStyle = colour;
    pen.fillRect(left, slice.top, length > 3 ? length - 1 : Math.max(length, 0.3), 0.9 * slice.height);
    pen.globalAlpha = 1;
    if (length > 44 && slice.height > 12)
      drawText(pen, fitText(pen, slice.name, length - 10), left + 4, slice.top + 0.47 * slice.height, isPale ? ink : onColour);
  }
}

function drawMemory(pen, levels, report, top, xOf, width) {
  const capacity = report.hbm_capacity_bytes, peak = report.hbm_peak_bytes, floor = top + TIMELINE.memory;
  const showsCapacity = peak > capacity / 4, highest = 1.16 * Math.max(peak, showsCapacity ? capacity : 1);
  const yOf = (bytes) => floor - (TIMELINE.memory * bytes) / highest, within = (time) => clamp(xOf(time), TIMELINE.gutter, width);
  pen.beginPath();
  pen.moveTo(TIMELINE.gutter, floor);
  levels.forEach(([time, bytes], i) => {
    const [left, right] = [time, levels[i + 1]?.[0] ?? report.time_s].map(within);
    if (left === right) return;
    pen.lineTo(left, yOf(bytes));
    pen.lineTo(right, yOf(bytes));
  });
  pen.strokeStyle = pen.fillStyle = themeColour("memory");
  pen.lineJoin = "round";
  pen.stroke();
  pen.lineTo(width, floor);
  pen.globalAlpha = 0.25;
  pen.fill();
  pen.globalAlpha = 1;
  drawText(pen, "HBM held", 0, top + TIMELINE.memory / 2, themeColour("ink"));
  pen.setLineDash([5, 4]);
  const mark = (bytes, label, colour, x, align) => {
    strokeLine(pen, [TIMELINE.gutter, yOf(bytes)], [width, yOf(bytes)], themeColour(colour));
    drawText(pen, `${label} ${formatBytes(bytes)}`, x, yOf(bytes) - 8, themeColour(colour), align);
  };
  mark(peak, "peak", "faint", TIMELINE.gutter + 4, "left");
  if (showsCapacity) mark(capacity, "capacity", "bad", width - 4, "right");
}

function timelineSection({ timeline, report }) {
  const tracks = readTracks(timeline), levels = pairs(timeline.hbm_held).map(([timePs, bytes]) => [timePs / 1e12, bytes]);
  if (!tracks.length) return null;
  const memoryTop = tracks.at(-1).top + tracks.at(-1).height + 2 * TIMELINE.gap, height = memoryTop + TIMELINE.memory + 2;
  const view = { start: 0, end: report.time_s, sought: "" };
  const perPixel = () => (view.end - view.start) / (canvas.clientWidth - TIMELINE.gutter);
  const timeAt = (x) => view.start + Math.max(x - TIMELINE.gutter, 0) * perPixel();
  let pressedAt = null;

  const draw = () => {
    const pen = penFor(canvas, height), width = canvas.clientWidth, scale = 1 / perPixel();
    const xOf = (time) => TIMELINE.gutter + (time - view.start) * scale;
    drawRuler(pen, view, xOf, width, height);
    for (const track of tracks) drawTrack(pen, track, view, xOf, width);
    drawMemory(pen, levels, report, memoryTop, xOf, width);
    return pen;
  };
  const show = (start, end) => {
    const length = clamp(end - start, report.time_s * 1e-9, report.time_s);
    view.start = clamp(start, 0, report.time_s - length);
    view.end = view.start + length;
    draw();
  };
  const zoom = (factor, fixed = (view.start + view.end) / 2) =>
    show(fixed - (fixed - view.start) * factor, fixed + (view.end - fixed) * factor);
  const slide = (time) => show(view.start + time, view.end + time);
  const sliceAt = ({ offsetX, offsetY }) => {
    const track = tracks.find((row) => offsetY >= row.top && offsetY < row.top + row.height);
    const [from, to] = [timeAt(offsetX - 1), timeAt(offsetX + 1)];
    return track?.slices.findLast((slice) =>
      offsetY >= slice.top && offsetY < slice.top + slice.height && slice.start <= to && slice.end >= from);
  };
  const tipAt = (event) => {
    const time = timeAt(event.offsetX), level = levels.findLast(([from]) => from <= time), slice = sliceAt(event);
    if (event.offsetY >= memoryTop) return level && [`${formatBytes(level[1])} of HBM held`, `at ${formatSeconds(time)}`];
    return slice && sliceTip(slice);
  };

  const canvas = html("canvas", {
    role: "img", "aria-label": "The timeline of the step", style: "cursor: crosshair",
    ...tipped((event) => pressedAt === null && event.offsetX >= TIMELINE.gutter && tipAt(event)),
    pointerdown: (event) => {
      pressedAt = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    },
    pointercancel: () => (pressedAt = null),
    pointerup: (event) => {
      const [left, right] = [pressedAt ?? event.offsetX, event.offsetX].sort((a, b) => a - b), slice = sliceAt(event);
      pressedAt = null;
      if (right - left > 4) show(timeAt(left), timeAt(right));
      else if (slice) show(slice.start - (slice.end - slice.start) / 8, slice.end + (slice.end - slice.start) / 8);
      else draw();
    },
    wheel: (event) => {
      if (!event.ctrlKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (event.ctrlKey) zoom(Math.exp(event.deltaY / 300), timeAt(event.offsetX));
      else slide(event.deltaX * perPixel());
    },
  });
  canvas.addEventListener("pointermove", (event) => {
    if (pressedAt !== null)
      Object.assign(draw(), { globalAlpha: 0.15, fillStyle: themeColour("ink") }).fillRect(pressedAt, 0, event.offsetX - pressedAt, height);
  });
  keepDrawn(canvas, draw);

  const trips = tracks[0].slices.filter((slice) => slice.trip === 1);
  const trip = trips.length > 0 && trips.reduce((a, b) => (b.op.time_s * b.op.runs > a.op.time_s * a.op.runs ? b : a));
  const button = (label, click) => html("button", { click }, label);
  return section("timeline", "Timeline",
    "Every device runs the same program and waits for the slowest, so one timeline stands for them all. " +
    "Where a link is busy and no unit is, communication is exposed. Drag across it or click a slice to zoom in.",
    html("div", { class: "controls" },
      html("span", { class: "buttons" },
        button("Whole step", () => show(0, report.time_s)), trip && button("One trip", () => show(trip.start, trip.end)),
        button("Zoom in", () => zoom(0.4)), button("Zoom out", () => zoom(2.5)),
        button("Earlier", () => slide((view.start - view.end) / 2)), button("Later", () => slide((view.end - view.start) / 2))),
      html("input", { type: "search", placeholder: "Highlight ops by name", input: (event) => {
        view.sought = event.target.value.toLowerCase();
        draw();
      } })),
    canvas);
}
