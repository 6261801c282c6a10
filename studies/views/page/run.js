// The page of one run: what it took and why, its roofline, and its costliest ops and collectives.

// The parts of the time, which add up to it: a key of the report, a colour, and what it is.
const ACTIVITIES = [
  ["compute", "compute", "arithmetic"],
  ["memory", "memory", "waiting for HBM"],
  ["network", "network", "waiting for the network"],
  ["sparse_core", "sparse", "waiting for the SparseCores"],
  ["host", "host", "waiting for the host"],
  ["overhead", "overhead", "starting ops"],
];

const ADVICE = {
  compute: "The MXUs and vector units set the pace, so only more chips, narrower types or less work will speed it up.",
  memory: "The units wait for HBM. Larger batches or narrower types do more for each byte read.",
  network: "The links set the pace. Try another sharding, or a slice with more links or wraparound.",
  overhead: "The ops are so small that starting them takes longest. Give each device more work.",
  sparse_core: "Embedding lookups on the SparseCores set the pace.",
  host: "Transfers to and from the host set the pace. Offload less.",
};

// `time` is a report's split of its time, and `whole` the seconds that fill the bar.
const timeBar = (time, whole, size) =>
  bar(ACTIVITIES.map(([key, colour]) => [(time[`${key}_s`] ?? 0) / whole, themed(colour)]), size);

function runTiles(report) {
  const check = report.verify ?? report.check, busiest = report.links.busiest;
  return tiles(
    tile("Time", formatSeconds(report.time_s), `bound by ${report.bound.replace("_", " ")}`),
    report.flops > 0 && tile("MFU", formatPercent(report.mfu), `${formatSi(report.flops, "FLOP")} of useful matmuls`),
    report.tokens_per_s > 0 && tile("Tokens a second", formatSi(report.tokens_per_s), `${formatSi(report.tokens_per_s / report.pod.chips)} on each chip`),
    tile("HBM of a device", formatBytes(report.hbm_peak_bytes),
      `${report.fits ? "fits" : "does not fit"} in ${formatBytes(report.hbm_capacity_bytes)}`, report.fits ? "" : "bad"),
    busiest && tile("Busiest link", formatPercent(busiest.utilisation), busiest.name),
    report.time.communication_s > 0 && report.command !== "collective" &&
      tile("Communication hidden", formatPercent(Math.max(1 - report.time.network_s / report.time.communication_s, 0)),
        `of ${formatSeconds(report.time.communication_s)}`),
    check && tile("Values", check.passed ? "pass" : "fail", check.against && `against ${check.against}`, check.passed ? "good" : "bad"));
}

function runSummary({ report }) {
  const spent = ACTIVITIES.filter(([key]) => report.time[`${key}_s`] > 0);
  return [
    html("p", { class: "verdict" }, "It takes ", html("b", {}, formatSeconds(report.time_s)), ". ",
      !report.fits && html("b", { class: "bad" }, "It does not fit in HBM. "), report.command !== "collective" && ADVICE[report.bound]),
    runTiles(report),
    report.time_s > 0 && timeBar(report.time, report.time_s, "tall"),
    legend(spent.map(([key, colour, words]) => swatch(themed(colour),
      `${words}: ${formatSeconds(report.time[`${key}_s`])} (${formatPercent(report.time[`${key}_s`] / report.time_s)})`))),
  ];
}

const totalSeconds = (op) => op.time_s * op.runs;
const costliestFirst = (ops) => [...ops].sort((a, b) => totalSeconds(b) - totalSeconds(a));

function roofline({ timeline, roof, report }) {
  const matmuls = costliestFirst(timeline.ops.filter((op) => op.flops > 0 && op.hbm_bytes > 0)).slice(0, 300);
  if (!matmuls.length) return null;
  const ridge = roof.flops_per_s / roof.hbm_bytes_per_s;
  const points = matmuls.map((op) => ({
    x: op.flops / op.hbm_bytes, y: op.flops / op.time_s, radius: 3 + 9 * Math.sqrt(totalSeconds(op) / totalSeconds(matmuls[0])),
    tip: [...opTip(op), `${formatSi(op.flops / op.time_s, "FLOP/s")} at ${formatNumber(op.flops / op.hbm_bytes)} FLOPs a byte`],
  }));
  const xs = [ridge, ...points.map((point) => point.x)];
  const corners = [smallest(xs) / 4, ridge, largest(xs) * 2].map((x) => ({ x, y: Math.min(x * roof.hbm_bytes_per_s, roof.flops_per_s) }));
  return plot("Roofline of one device's matmuls",
    { title: "FLOPs for each byte of HBM", format: formatNumber, isLog: true },
    { format: (rate) => formatSi(rate, "FLOP/s"), isLog: true }, [
      { name: `the roof: ${formatSi(roof.hbm_bytes_per_s, "B/s")} of HBM, ${formatSi(roof.flops_per_s, "FLOP/s")} in bf16`,
        colour: themed("ink"), isGuide: true, points: corners },
      { name: "bound by HBM", colour: themed("memory"), points: points.filter((_, i) => matmuls[i].memory_s > matmuls[i].compute_s) },
      { name: "bound by arithmetic", colour: themed("compute"), points: points.filter((_, i) => matmuls[i].memory_s <= matmuls[i].compute_s) },
    ]);
}

function memoryTable({ report }) {
  return titled(`The largest arrays at the peak of ${formatBytes(report.hbm_peak_bytes)}`, table(report.largest_arrays, [
    textColumn("Array", (array) => array.name),
    numberColumn("Size", (array) => withDetail(formatBytes(array.bytes),
      array.bytes > 1.1 * array.unpadded_bytes && `padded from ${formatBytes(array.unpadded_bytes)}`)),
    textColumn("Share", (array) => bar([[array.bytes / report.hbm_peak_bytes, themed("memory")]])),
  ]));
}

function chipSection(data) {
  const chart = roofline(data);
  return section("chip", chart ? "Roofline and memory" : "Memory",
    chart && "A dot is a matmul, sized by its time in the step. Under the slope HBM limits it, and under the flat part the MXUs; " +
      "far below both, it is small or badly tiled.",
    columns(chart, memoryTable(data)));
}

// Ops that differ only in their place in the step make one row.
function mergeAlike(ops) {
  const groups = groupBy(ops, (op) => [op.name, op.location, shapesOf(op), op.over, op.time_s].join("\n"));
  return costliestFirst([...groups.values()].map((group) => ({ ...group[0], runs: sum(group.map((op) => op.runs)),
    exposed: sum(group.map((op) => op.exposed_s * op.runs)) })));
}

const COST_COLUMNS = [
  numberColumn("Runs", (op) => formatCount(op.runs)),
  numberColumn("Each", (op) => formatSeconds(op.time_s)),
  numberColumn("In all", (op) => formatSeconds(totalSeconds(op))),
];

function opsSection({ timeline }) {
  const ops = mergeAlike(timeline.ops.filter((op) => !op.algorithm && !("trips" in op)));
  return ops.length > 0 && section("ops", "Ops", "What one device spends its time on, the costliest first.", table(ops, [
    textColumn("Op", (op) => withDetail(op.name, !op.name.includes(op.location) && op.location)),
    textColumn("Shapes on a device", (op) => html("code", {}, shapesOf(op))),
    textColumn("Unit", (op) => op.track),
    ...COST_COLUMNS,
    textColumn("", (op) => bar([[totalSeconds(op) / totalSeconds(ops[0]), themed(trackColour(op.track))]])),
  ]));
}

function collectivesSection({ timeline }) {
  const ops = mergeAlike(timeline.ops.filter((op) => op.algorithm));
  return ops.length > 0 && section("collectives", "Collectives",
    "Why each is there, and what it costs. The dark part of a bar is exposed: the units stood idle for it.", table(ops, [
      textColumn("Collective", (op) => withDetail(op.name, op.reason)),
      textColumn("Over", (op) => op.over),
      textColumn("Algorithm", (op) => op.algorithm),
      numberColumn("Size", (op) => formatBytes(op.bytes)),
      ...COST_COLUMNS,
      numberColumn("Exposed", (op) => formatSeconds(op.exposed)),
      textColumn("", (op) => bar([[op.exposed / totalSeconds(ops[0]), themed("network")],
        [Math.max(totalSeconds(op) - op.exposed, 0) / totalSeconds(ops[0]), "color-mix(in srgb, var(--network) 30%, transparent)"]])),
    ]));
}

// The timeline comes first, since reading it tells each op its track.
function runSections(data) {
  const timeline = timelineSection(data), map = makeMap(data);
  return [timeline, map.node, arraysSection(data, map.showShards), chipSection(data), opsSection(data), collectivesSection(data)];
}
