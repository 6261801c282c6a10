// The pod: its chips, and its links by load, with the faults marked.

const LOAD_COLOURS = range(4).map((i) => `load-${i}`);
const AXIS_COLOURS = ["compute", "vector", "network"];

// Gives a function from a place in the range of loads, 0 to 1, to its colour.
function loadRamp() {
  const stops = LOAD_COLOURS.map(themeColour).map((hex) =>
    [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)),
  );
  return (share) => {
    const place = share * (stops.length - 1);
    const low = Math.min(Math.floor(place), stops.length - 2);
    const mix = (from, i) => Math.round(from + (stops[low + 1][i] - from) * (place - low));
    return `rgb(${stops[low].map(mix)})`;
  };
}

// Gives a function from a link to its colour.
function linkColouring(view) {
  const ramp = loadRamp();
  const [idle, bad] = ["idle", "bad"].map(themeColour);
  const byAxis = AXIS_COLOURS.map(themeColour);
  return (link) => {
    if (link.speed === 0) return bad;
    if (!view.mostBusy) return view.colouring ? idle : byAxis[link.axis];
    if (link.busy === 0) return idle;
    return ramp((link.busy - view.leastBusy) / (view.mostBusy - view.leastBusy));
  };
}

// The colours span the loads that occur, unless those are all but equal.
function spanOfLoads(links) {
  const mostBusy = Math.max(largest(links.map((link) => link.busy)), 0);
  const least = smallest(links.map((link) => link.busy || mostBusy));
  return { mostBusy, leastBusy: least < 0.98 * mostBusy ? least : 0 };
}

const meshCoordinate = (map, position, axis) =>
  Math.floor(position / product(map.mesh_sizes.slice(axis + 1))) % map.mesh_sizes[axis];

// Colours each device by its place along some mesh axes.
function colouringBy(map, axes, label) {
  const indexOf = (position) =>
    axes.reduce((index, a) => index * map.mesh_sizes[a] + meshCoordinate(map, position, a), 0);
  return { label, indexOf, count: product(axes.map((axis) => map.mesh_sizes[axis])) };
}

const speedInWords = (speed) =>
  speed === 0 ? "dead" : speed < 1 && `at ${formatPercent(speed)} of full speed`;

function chipTip(map, chip, colouring) {
  const place = (position) =>
    map.mesh_names
      .map(
        (name, axis) =>
          map.mesh_sizes[axis] > 1 && `${name} = ${meshCoordinate(map, position, axis)}`,
      )
      .filter(Boolean)
      .join(", ");
  return [
    `Chip ${chip.name}`,
    speedInWords(chip.speed),
    ...(map.positions ? chip.positions.map(place) : []),
    colouring && `${colouring.label}: ${chip.positions.map(colouring.indexOf).join(" and ")}`,
  ];
}

function linkTip(link, hasLoad) {
  return [
    `link:${link.chip.name}:${link.sign > 0 ? "+" : "-"}${AXIS_NAMES[link.axis]}`,
    `to chip ${link.farEnd()}${link.wraps ? ", by wraparound" : ""}`,
    speedInWords(link.speed),
    hasLoad &&
      link.speed > 0 &&
      `${formatBytes(link.bytes)}; busy for ${formatPercent(link.busy)} of the time`,
  ];
}

function drawChip(pen, chip, side, colouring, plain) {
  const [x, y] = chip.point;
  const part = side / chip.positions.length;
  chip.positions.forEach((position, i) => {
    pen.fillStyle = colouring ? colourOf(colouring.indexOf(position), colouring.count) : plain;
    pen.beginPath();
    pen.roundRect(x - side / 2 + i * part, y - side / 2, part, side, side / 5);
    pen.fill();
  });
}

// A cross for what is dead, and a ring for what is slow.
function drawFault(pen, [x, y], speed, reach) {
  const mark = (colour, width) => {
    if (speed === 0) {
      for (const lean of [reach, -reach])
        strokeLine(pen, [x - reach, y - lean], [x + reach, y + lean], themeColour(colour), width);
      return;
    }
    Object.assign(pen, { strokeStyle: themeColour(colour), lineWidth: width });
    pen.beginPath();
    pen.arc(x, y, 1.25 * reach, 0, 2 * Math.PI);
    pen.stroke();
  };
  mark("card", 5.5); // a halo, so that it shows on any link
  mark(speed === 0 ? "bad" : "slow", 2.5);
}

function drawCompass(pen, map, layout) {
  const [x, y] = [MAP.compass / 2, layout.height - MAP.compass / 2];
  const faint = themeColour("faint");
  layout.hops.forEach(([right, down], axis) => {
    if (map.shape[axis] === 1) return;
    strokeLine(pen, [x, y], [x + 19 * right, y + 19 * down], faint);
    drawText(pen, AXIS_NAMES[axis], x + 27 * right, y + 27 * down, faint, "center");
  });
}

// From the back to the front, and the faults over all.
function drawMap(canvas, map, chips, view) {
  const layout = layOutMap(map, chips, view, canvas.clientWidth);
  const pen = penFor(canvas, layout.height);
  const plain = themeColour("chip");
  const linkColour = linkColouring(view);
  const thickest = clamp(layout.pitch * (view.isFlat ? 0.12 : 0.06), 1, 7);
  const side = layout.pitch * (view.isFlat ? 0.3 : 0.15) * (view.colouring ? 1.5 : 1);
  const farthest = largest(chips.map((chip) => Math.abs(chip.depth))) || 1;
  for (const chip of [...chips].sort((a, b) => b.depth - a.depth)) {
    pen.globalAlpha = view.isFlat ? 1 : 0.72 - (0.28 * chip.depth) / farthest;
    for (const link of chip.links) {
      const share = view.mostBusy ? link.busy / view.mostBusy : 0.3;
      pen.setLineDash(
        link.wraps && layout.pitch > 24 ? [layout.pitch / 14, layout.pitch / 22] : [],
      );
      strokeLine(pen, chip.point, link.end, linkColour(link), thickest * (0.35 + 0.65 * share));
    }
    drawChip(pen, chip, side, view.colouring, plain);
  }
  pen.globalAlpha = 1;
  pen.setLineDash([]);
  const reach = clamp(layout.pitch * 0.1, 4, 7);
  for (const chip of chips) {
    if (chip.speed < 1) drawFault(pen, chip.point, chip.speed, Math.max(0.75 * side, 1.3 * reach));
    for (const link of chip.links)
      if (link.speed < 1 && chip.speed === 1) drawFault(pen, link.end, link.speed, reach);
  }
  for (const caption of layout.captions)
    drawText(pen, caption.text, ...caption.point, themeColour("faint"), "center");
  drawCompass(pen, map, layout);
}

// The chip or the half of a cable that the pointer is on.
function mapTip(event, map, chips, view) {
  const distance = ([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY);
  let nearest = () => null;
  let least = 16;
  const consider = (point, tip) => {
    if (distance(point) < least) [nearest, least] = [tip, distance(point)];
  };
  for (const chip of chips.filter((candidate) => distance(candidate.point) < MAP.mostPitch)) {
    consider(chip.point, () => chipTip(map, chip, view.colouring));
    for (const link of chip.links)
      consider(
        chip.point.map((from, i) => from + 0.7 * (link.end[i] - from)),
        () => linkTip(link, view.mostBusy),
      );
  }
  return nearest();
}

function mapLegend(map, chips, view) {
  const speeds = chips.flatMap((chip) => [chip, ...chip.links]).map((part) => part.speed);
  const gradient = `background: linear-gradient(to right, ${LOAD_COLOURS.map(themed)})`;
  const colouring = view.colouring;
  return [
    view.mostBusy > 0 && [
      html(
        "span",
        {},
        `Link busy for ${formatPercent(view.leastBusy)}`,
        html("i", { class: "swatch ramp", style: gradient }),
        `${formatPercent(view.mostBusy)} of the time`,
      ),
      swatch(themed("idle"), "unused"),
    ],
    !view.mostBusy &&
      !colouring &&
      range(3).map(
        (a) => map.shape[a] > 1 && swatch(themed(AXIS_COLOURS[a]), `${AXIS_NAMES[a]} links`),
      ),
    speeds.includes(0) && html("span", {}, html("b", { class: "bad" }, "✕ "), "dead"),
    speeds.some((speed) => speed > 0 && speed < 1) &&
      html("span", {}, html("b", { style: "color: var(--slow)" }, "◯ "), "slow"),
    colouring && html("span", {}, `${colouring.label}:`),
    colouring &&
      distinct(
        range(Math.min(colouring.count, 8)).map((i, _, all) =>
          Math.round((i * (colouring.count - 1)) / Math.max(all.length - 1, 1)),
        ),
      ).map((index) => swatch(colourOf(index, colouring.count), String(index))),
  ];
}

function linkTables({ map, report }) {
  const hasLoad = report.time_s > 0 && map.kinds.some((kind) => kind.used);
  const links =
    map.kinds.length > 0 &&
    titled(
      "Links, each way counted",
      table(map.kinds, [
        textColumn("Kind", (kind) => kind.name),
        numberColumn(
          hasLoad ? "Used" : "Count",
          (kind) => (hasLoad ? `${formatCount(kind.used)} of ` : "") + formatCount(kind.count),
        ),
        map.kinds.some((kind) => kind.faulty) &&
          numberColumn("Faulty", (kind) => formatCount(kind.faulty)),
        numberColumn("Rate", (kind) => formatSi(kind.bytes_per_s, "B/s")),
        hasLoad && numberColumn("Carried", (kind) => formatBytes(kind.bytes)),
        hasLoad &&
          numberColumn(
            "Busiest",
            (kind) =>
              kind.used > 0 &&
              withDetail(formatPercent(kind.busiest_s / report.time_s), kind.busiest),
          ),
      ]),
    );
  const mesh =
    report.mesh?.length > 0 &&
    titled(
      report.pod.wiring ? "The mesh on the network" : "The mesh on the torus",
      table(report.mesh, [
        textColumn("Axis", (axis) => axis.name),
        numberColumn("Size", (axis) => formatCount(axis.size)),
        textColumn("Lies as", (axis) =>
          withDetail(
            axis.lies_as,
            axis.neighbour_hops > 1 && `neighbours are up to ${axis.neighbour_hops} hops apart`,
          ),
        ),
        textColumn("Shares links with", (axis) => axis.shares_links_with.join(", ") || "none"),
      ]),
    );
  return columns(links, mesh);
}

// The canvas with its legend and controls, and how it shows the pod.
class MapView {
  yaw = 0.5;
  tilt = 0.22;
  isFlat = false;
  colouring = null;
  chips = []; // those that are shown
  key = legend();
  panelChooser = html("span");

  constructor({ map, report }) {
    this.map = map;
    this.allChips = readChips(map, report.pod.slices > 1);
    this.links = this.allChips.flatMap((chip) => chip.links);
    for (const link of this.links) {
      const kind = map.kinds.find(({ name }) => name === AXIS_NAMES[link.axis]);
      link.busy = link.bytes ? link.bytes / (kind.bytes_per_s * link.speed) / report.time_s : 0;
    }
    Object.assign(this, spanOfLoads(this.links));
    this.canvas = html("canvas", {
      role: "img",
      "aria-label": "The chips and links of the pod",
      ...tipped(
        (event) => !event.buttons && this.chips[0].point && mapTip(event, map, this.chips, this),
      ),
    });
    this.canvas.addEventListener("pointermove", (event) => this.turn(event));
    this.setFlat(map.shape[2] === 1 || product(map.shape) > MAP.mostChipsInSpace);
    keepDrawn(this.canvas, () => this.change({}));
  }

  change(changes) {
    Object.assign(this, changes);
    refill(this.key, mapLegend(this.map, this.allChips, this));
    this.canvas.style.cursor = this.isFlat ? "" : "grab";
    if (this.canvas.isConnected) drawMap(this.canvas, this.map, this.chips, this);
  }

  setFlat(isFlat) {
    const panels = [...groupBy(this.allChips, (chip) => panelOf(this.map, chip, { isFlat }))];
    const choices = [["all", this.allChips], ...panels];
    const choose = (index) => this.change({ chips: choices[index][1] });
    refill(
      this.panelChooser,
      panels.length > 1 &&
        menu(
          "Show",
          choices.map(([caption]) => caption),
          0,
          choose,
        ),
    );
    this.change({ isFlat, chips: this.allChips });
  }

  turn(event) {
    if (!event.buttons || this.isFlat) return;
    const tilt = clamp(this.tilt + event.movementY / 200, -1.5, 1.5);
    this.change({ yaw: this.yaw - event.movementX / 200, tilt });
  }
}

// What the map of a torus has to say of itself, and its own controls.
function torusParts(view, isSolid) {
  const explanation = [
    "Each square is a chip. ",
    view.mostBusy > 0 && "Each half of a cable shows what the nearer chip sends along it. ",
    view.links.some((link) => link.wraps) && "A stub at the edge wraps round to the far side. ",
    isSolid && "In space, drag to turn it; in planes, the slanted stubs are the z links. ",
  ];
  const flattener = switcher(["In space", "In planes"], Number(view.isFlat), (index) =>
    view.setFlat(index === 1),
  );
  return [explanation, isSolid && flattener];
}

// Gives the section, and a way to colour its chips from elsewhere.
function makeMap(data) {
  const { map, report } = data;
  const view = report.pod.wiring ? new GraphView(data) : new MapView(data);
  const byAxis = (map.mesh_names ?? []).map((name, axis) => colouringBy(map, [axis], name));
  const colourings = [null, ...byAxis.filter((colouring) => colouring.count > 1)];
  const labels = colourings.map((by) => (by ? `mesh axis ${by.label}` : "nothing"));
  const first = !report.time_s && data.args.includes("--mesh") ? colourings.length - 1 : 0;
  const colour = (index) => view.change({ colouring: colourings[index] });
  const chooser = menu("Colour chips by", labels, first, colour);
  colour(first);
  const [explanation, flattener] =
    view instanceof GraphView ? [graphInWords(view, "chip")] : torusParts(view, map.shape[2] > 1);
  const node = section(
    "pod",
    "The pod",
    [explanation, "Point at anything for its name and figures."],
    controls(flattener, view.panelChooser, colourings.length > 1 && chooser),
    view.canvas,
    view.key,
    view instanceof GraphView ? view.busiest : map.graphs.length > 0 && dcnFigure(data),
    linkTables(data),
  );
  const showShards = (axes, label) => {
    chooser.lastChild.selectedIndex = -1;
    view.change({ colouring: colouringBy(map, axes, label) });
    node.scrollIntoView({ behavior: "smooth" });
  };
  return { node, showShards };
}
