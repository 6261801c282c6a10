// A network that is not a torus: its chips, its switches, and its links by load.

function drawGraphLinks(pen, graph, view) {
  const colour = linkColouring(view);
  const thickest = clamp(70 / Math.sqrt(graph.links.length), 0.9, 5);
  // The busiest come last, so that they lie on top.
  for (const link of [...graph.links].sort((a, b) => a.busy - b.busy)) {
    const share = view.mostBusy ? link.busy / view.mostBusy : 0.3;
    Object.assign(pen, { strokeStyle: colour(link), lineWidth: thickest * (0.35 + 0.65 * share) });
    pen.beginPath();
    pen.moveTo(...link.source.point);
    pen.quadraticCurveTo(...link.bend, ...link.end);
    pen.stroke();
  }
}

const isDeadSwitch = (node) => !node.positions && node.links.every((link) => link.speed === 0);

function drawGraphNodes(pen, graph, layout, view) {
  const [plain, faint, card] = ["chip", "faint", "card"].map(themeColour);
  const side = clamp(0.6 * layout.pitch, view.colouring ? 5 : 2.5, 16);
  const every = layout.pitch > 22 ? 1 : graph.block * Math.ceil(40 / (layout.pitch * graph.block));
  graph.ends.forEach((node, i) => {
    drawChip(pen, node, side, !graph.isDcn && view.colouring, plain);
    if (i % (every < graph.ends.length ? every : Math.ceil(48 / layout.pitch))) return;
    const outside = [Math.cos, Math.sin].map(
      (part, k) => layout.centre[k] + (layout.radius + side / 2 + 14) * part(node.angle),
    );
    drawText(pen, node.label, outside[0], outside[1], faint, "center");
  });
  const reach = clamp(40 / Math.sqrt(graph.switches.length), 2.5, 8);
  for (const { point: [x, y] } of graph.switches) {
    Object.assign(pen, { fillStyle: card, strokeStyle: plain, lineWidth: reach / 3 });
    pen.beginPath();
    pen.moveTo(x - reach, y);
    [[x, y - reach], [x + reach, y], [x, y + reach]].forEach((corner) => pen.lineTo(...corner));
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
}

// A dead switch, or a chip at fault, is marked in place of its links.
function drawGraphFaults(pen, graph) {
  const marked = new Set([
    ...graph.ends.filter((node) => node.speed < 1),
    ...graph.switches.filter((node) => node.links.length > 0 && isDeadSwitch(node)),
  ]);
  for (const node of marked) drawFault(pen, node.point, node.speed ?? 0, 7);
  for (const link of graph.links)
    if (link.speed < 1 && !marked.has(link.source) && !marked.has(link.target))
      drawFault(pen, link.end, link.speed, 5);
}

function graphTip(event, map, graph, view) {
  const distance = ([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY);
  const nodeTip = (node) => {
    if (!node.positions) return [`Switch ${node.name}`, formatCount(node.links.length, "link")];
    return graph.isDcn ? [`Slice ${node.name}`] : chipTip(map, node, view.colouring);
  };
  const tipOfLink = (link) => [
    link.name,
    speedInWords(link.speed),
    view.mostBusy > 0 && link.speed > 0 && `busy for ${formatPercent(link.busy)} of the time`,
  ];
  let nearest = () => null;
  let least = 16;
  const consider = (away, tip) => {
    if (away < least) [nearest, least] = [tip, away];
  };
  for (const node of [...graph.ends, ...graph.switches])
    consider(distance(node.point) - 4, () => nodeTip(node));
  for (const link of graph.links)
    for (const t of [0.3, 0.5, 0.7, 0.9]) {
      const along = (from, i) =>
        (1 - t) ** 2 * from + 2 * t * (1 - t) * link.bend[i] + t ** 2 * link.end[i];
      consider(distance(link.source.point.map(along)), () => tipOfLink(link));
    }
  return nearest();
}

// The canvas of one graph at a time, with its legend and a list of its busiest links.
class GraphView {
  colouring = null;
  mostBusy = 0;
  leastBusy = 0;
  key = legend();
  busiest = html("div");

  constructor({ map, report }) {
    this.map = map;
    this.graphs = map.graphs.map((graph, i) => readGraph(map, graph, i, report));
    this.graph = this.graphs[0];
    this.canvas = html("canvas", {
      role: "img",
      "aria-label": "The nodes and links of the network",
      ...tipped((event) => this.graph.ends[0].point && graphTip(event, map, this.graph, this)),
    });
    const captions = this.graphs.map((graph) => graph.caption);
    this.panelChooser =
      captions.length > 1 && menu("Show", captions, 0, (i) => this.change({ graph: this.graphs[i] }));
    this.change({});
    keepDrawn(this.canvas, () => this.change({}));
  }

  change(changes) {
    Object.assign(this, changes);
    const { graph } = this;
    Object.assign(this, spanOfLoads(graph.links));
    const parts = [...graph.ends, ...graph.switches];
    const shape = range(3).map((axis) => (graph.links.some((link) => link.axis === axis) ? 2 : 1));
    refill(this.key, mapLegend({ shape }, parts, this));
    const used = graph.links.filter((link) => link.busy > 0).sort((a, b) => b.busy - a.busy);
    const fields = [
      textColumn("Link", (link) => html("code", {}, link.name)),
      numberColumn("Busy", (link) => formatPercent(link.busy)),
    ];
    refill(this.busiest, used.length > 0 && titled("The busiest links", table(used, fields, 4)));
    if (!this.canvas.isConnected) return;
    const layout = layOutGraph(graph, this.canvas.clientWidth);
    const pen = penFor(this.canvas, layout.height);
    drawGraphLinks(pen, graph, this);
    drawGraphNodes(pen, graph, layout, this);
    drawGraphFaults(pen, graph);
  }
}

const graphInWords = (view, ends) => [
  `Each square is a ${ends}, and near ones stand together. `,
  view.graphs.some((graph) => graph.switches.length > 0) && "Each diamond is a switch. ",
  view.mostBusy > 0 && "Each half of a cable shows what its nearer end sends along it. ",
];

// For slices that are tori, and are joined by a graph.
function dcnFigure(data) {
  const view = new GraphView(data);
  const explanation = html("p", { class: "explanation" }, graphInWords(view, "slice"));
  return titled("Between slices", explanation, view.canvas, view.key, view.busiest);
}
