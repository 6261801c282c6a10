// The page of one run: what it took and why, its roofline, and its costliest ops and collectives.

// The parts of the time, which add up to it: a key of the report, a colour, and what it is.
const ACTIVITIES = [
  ["compute", "compute", "arithmetic"],
  ["memory", "memory", "waiting for HBM"],
  ["network", "network", "waiting for the network"],
  ["sparse_core", "sparse", "waiting for the SparseCores"],
  ["host", "host", "waiting for the host"],
  ["idle", "idle", "waiting for other devices"],
  ["overhead", "overhead", "starting ops"],
];

const ADVICE = {
  compute: "Arithmetic sets the pace. More chips, narrower types or less work would help.",
  memory: "The units wait for HBM. Larger batches or narrower types do more for each byte read.",
  network:
    "The links set the pace. Try another sharding, or a slice with more links or wraparound.",
  overhead: "The ops are so small that starting them takes longest. Give each device more work.",
  sparse_core: "Embedding lookups on the SparseCores set the pace.",
  host: "The host sets the pace. Offload less or, under a server, use a larger batch.",
  idle: "Most devices wait for others. Look for a slow chip, uneven work or a pipeline's bubble.",
};

// `time` is a report's split of its time, and `whole` the seconds that fill the bar.
const timeBar = (time, whole, size) =>
  bar(
    ACTIVITIES.map(([key, colour]) => [(time[`${key}_s`] ?? 0) / whole, themed(colour)]),
    size,
  );

// Each of these takes the report of a run, or a plan of a search.
const timeTile = (run) =>
  tile("Time", formatSeconds(run.time_s), `bound by ${run.bound.replace("_", " ")}`);
const mfuTile = (run) =>
  run.flops > 0 && tile("MFU", formatPercent(run.mfu), `${formatSi(run.flops, "FLOP")} in all`);
const tokensTile = (run) =>
  run.tokens_per_s > 0 &&
  tile(
    "Tokens a second",
    formatSi(run.tokens_per_s),
    `${formatSi(run.tokens_per_s_per_chip)} on each chip`,
  );
const hbmTile = (run) =>
  tile(
    "HBM of a device",
    formatBytes(run.hbm_peak_bytes),
    `${run.fits ? "fits" : "does not fit"} in ${formatBytes(run.hbm_capacity_bytes)}` +
      (run.fit_is_close ? ", within the error" : ""),
    run.fits ? "" : "bad",
  );

function runTiles(report) {
  const check = report.verify ?? report.check;
  const busiest = report.links.busiest;
  return tiles(
    timeTile(report),
    mfuTile(report),
    tokensTile(report),
    hbmTile(report),
    report.usd_per_million_tokens > 0 &&
      tile(
        "A million tokens",
        formatDollars(report.usd_per_million_tokens),
        `at ${formatDollars(report.price.usd_per_chip_hour)} a chip-hour`,
      ),
    report.pipeline &&
      tile(
        "Pipeline bubble",
        formatPercent(report.pipeline.bubble),
        `${report.pipeline.stages} stages, ${report.pipeline.microbatches} microbatches`,
      ),
    busiest && tile("Busiest link", formatPercent(busiest.utilisation), busiest.name),
    report.time.communication_s > 0 &&
      report.command !== "collective" &&
      tile(
        "Network hidden",
        formatPercent(Math.max(1 - report.time.network_s / report.time.communication_s, 0)),
        `of ${formatSeconds(report.time.communication_s)}`,
      ),
    check &&
      tile(
        "Values",
        check.passed ? "pass" : "fail",
        check.against && `against ${check.against}`,
        check.passed ? "good" : "bad",
      ),
  );
}

function runSummary({ report }) {
  const spent = ACTIVITIES.filter(([key]) => report.time[`${key}_s`] > 0);
  return [
    html(
      "p",
      { class: "verdict" },
      "It takes ",
      html("b", {}, formatSeconds(report.time_s)),
      ". ",
      !report.fits && html("b", { class: "bad" }, "It does not fit in HBM. "),
      report.command !== "collective" && ADVICE[report.bound],
    ),
    runTiles(report),
    report.time_s > 0 && timeBar(report.time, report.time_s, "tall"),
    legend(
      spent.map(([key, colour, words]) =>
        swatch(
          themed(colour),
          `${words}: ${formatSeconds(report.time[`${key}_s`])} ` +
            `(${formatPercent(report.time[`${key}_s`] / report.time_s)})`,
        ),
      ),
    ),
  ];
}

const totalSeconds = (op) => op.time_s * op.runs;
const costliestFirst = (ops) => [...ops].sort((a, b) => totalSeconds(b) - totalSeconds(a));

function roofline({ timeline, roof }) {
  const matmuls = costliestFirst(
    timeline.ops.filter((op) => op.flops > 0 && op.hbm_bytes > 0),
  ).slice(0, 300);
  if (!matmuls.length) return null;
  const ridge = roof.flops_per_s / roof.hbm_bytes_per_s;
  const points = matmuls.map((op) => ({
    x: op.flops / op.hbm_bytes,
    y: op.flops / op.time_s,
    radius: 3 + 9 * Math.sqrt(totalSeconds(op) / totalSeconds(matmuls[0])),
    tip: [
      ...opTip(op),
      `${formatSi(op.flops / op.time_s, "FLOP/s")} ` +
        `at ${formatNumber(op.flops / op.hbm_bytes)} FLOPs a byte`,
    ],
  }));
  const xs = [ridge, ...points.map((point) => point.x)];
  const roofAt = (speedup) =>
    [
      Math.min(smallest(xs) / 2, ridge / 16),
      speedup * ridge,
      2 * Math.max(largest(xs), speedup * ridge),
    ].map((x) => ({ x, y: Math.min(x * roof.hbm_bytes_per_s, speedup * roof.flops_per_s) }));
  const hasFourBits =
    roof.four_bit_speedup > 1 && matmuls.some((op) => /^(u?int[24]|f4)/.test(op.operands));
  const narrowSpeedup = hasFourBits ? roof.four_bit_speedup : roof.narrow_speedup;
  const hasNarrow =
    narrowSpeedup > 1 && matmuls.some((op) => /^(u?int[248]|fp?8|f[46]e)/.test(op.operands));
  return plot(
    "Roofline of one device's matmuls",
    { title: "FLOPs for each byte of HBM", format: formatNumber, isLog: true },
    { format: (rate) => formatSi(rate, "FLOP/s"), isLog: true },
    [
      {
        name:
          `the roof: ${formatSi(roof.hbm_bytes_per_s, "B/s")} of HBM, ` +
          `${formatSi(roof.flops_per_s, "FLOP/s")} in bf16`,
        colour: themed("ink"),
        isGuide: true,
        points: roofAt(1),
      },
      hasNarrow && {
        name: hasFourBits ? "in 4 bits" : "in 8 bits",
        colour: themed("vector"),
        isGuide: true,
        points: roofAt(narrowSpeedup),
      },
      roof.skipped_share > 0 &&
        roof.skipped_share < 1 && {
          name: `with ${formatPercent(roof.skipped_share)} of the tiles skipped`,
          colour: themed("network"),
          isGuide: true,
          points: roofAt((hasNarrow ? narrowSpeedup : 1) / (1 - roof.skipped_share)),
        },
      {
        name: "bound by HBM",
        colour: themed("memory"),
        points: points.filter((_, i) => matmuls[i].memory_s > matmuls[i].compute_s),
      },
      {
        name: "bound by arithmetic",
        colour: themed("compute"),
        points: points.filter((_, i) => matmuls[i].memory_s <= matmuls[i].compute_s),
      },
    ],
  );
}

// A model's report says what kind each array is.
function memoryByKind(memory) {
  const kinds = Object.entries(memory).map(([key, bytes], i) => ({
    name: key.replace("_bytes", "").replaceAll("_", " "),
    bytes,
    colour: PALETTE[i] ?? themed("overhead"),
  }));
  const total = sum(kinds.map((kind) => kind.bytes));
  const shown = kinds.filter((kind) => kind.bytes > total / 1000);
  return [
    bar(
      shown.map((kind) => [kind.bytes / total, kind.colour]),
      "tall",
    ),
    legend(shown.map((kind) => swatch(kind.colour, `${kind.name}: ${formatBytes(kind.bytes)}`))),
  ];
}

function memoryTable({ report }) {
  const kinds = report.memory && memoryByKind(report.memory);
  return titled(
    `What fills HBM at the peak of ${formatBytes(report.hbm_peak_bytes)}`,
    kinds,
    table(report.largest_arrays, [
      textColumn("Largest arrays", (array) => array.name),
      numberColumn("Size", (array) =>
        withDetail(
          formatBytes(array.bytes),
          array.bytes > 1.1 * array.unpadded_bytes &&
            `padded from ${formatBytes(array.unpadded_bytes)}`,
        ),
      ),
      textColumn("Share", (array) =>
        bar([[array.bytes / report.hbm_peak_bytes, themed("memory")]]),
      ),
    ]),
  );
}

function chipSection(data) {
  const chart = roofline(data);
  return section(
    "chip",
    chart ? "Roofline and memory" : "Memory",
    chart &&
      "A dot is a matmul, sized by its time in the step. Under the slope HBM limits it, " +
        "and under the flat part the MXUs; far below both, it is small or badly tiled.",
    columns(chart, memoryTable(data)),
  );
}

// Ops that differ only in their place in the step make one row.
function mergeAlike(ops) {
  const groups = groupBy(ops, (op) =>
    [op.name, op.location, shapesOf(op), op.over, op.time_s].join("\n"),
  );
  return costliestFirst(
    [...groups.values()].map((group) => ({
      ...group[0],
      runs: sum(group.map((op) => op.runs)),
      exposed: sum(group.map((op) => op.exposed_s * op.runs)),
    })),
  );
}

const COST_COLUMNS = [
  numberColumn("Runs", (op) => formatCount(op.runs)),
  numberColumn("Each", (op) => formatSeconds(op.time_s)),
  numberColumn("In all", (op) => formatSeconds(totalSeconds(op))),
];

function opsSection({ timeline }) {
  const ops = mergeAlike(timeline.ops.filter((op) => !op.algorithm && !("trips" in op)));
  return (
    ops.length > 0 &&
    section(
      "ops",
      "Ops",
      "What one device spends its time on, the costliest first.",
      table(ops, [
        textColumn("Op", (op) =>
          withDetail(op.name, !op.name.includes(op.location) && op.location),
        ),
        textColumn("Shapes on a device", (op) => html("code", {}, shapesOf(op))),
        wordColumn("Unit", (op) => op.track),
        ...COST_COLUMNS,
        textColumn("", (op) =>
          bar([[totalSeconds(op) / totalSeconds(ops[0]), themed(trackColour(op.track))]]),
        ),
      ]),
    )
  );
}

const exposureBar = (exposed, total, whole) =>
  bar([
    [exposed / whole, themed("network")],
    [Math.max(total - exposed, 0) / whole, "color-mix(in srgb, var(--network) 30%, transparent)"],
  ]);

function axesTable(ops) {
  const rows = [...groupBy(ops, (op) => op.over ?? "listed groups")]
    .map(([over, own]) => ({
      over,
      kinds: distinct(own.map((op) => op.op)),
      total: sum(own.map(totalSeconds)),
      exposed: sum(own.map((op) => op.exposed)),
    }))
    .sort((a, b) => b.total - a.total);
  return [
    titled(
      "By mesh axis",
      table(rows, [
        textColumn("Over", (row) => row.over),
        textColumn("Collectives", (row) => row.kinds.join(", ")),
        numberColumn("In all", (row) => formatSeconds(row.total)),
        numberColumn("Exposed", (row) => formatSeconds(row.exposed)),
        textColumn("", (row) => exposureBar(row.exposed, row.total, rows[0].total)),
      ]),
    ),
    html("h3", {}, "One by one"),
  ];
}

function boundSentence(longest) {
  if (!longest) return "";
  return (
    ` The ${longest.op} of ${formatBytes(longest.bytes)} takes the most time in all: ` +
    `${formatSeconds(longest.alone_s)} alone, where the network allows no less than ` +
    `${formatSeconds(longest["lower_bound.time_s"])} (${longest["lower_bound.cut"]}).`
  );
}

function collectivesSection({ timeline, longest_collective }) {
  const ops = mergeAlike(timeline.ops.filter((op) => op.algorithm));
  return (
    ops.length > 0 &&
    section(
      "collectives",
      "Collectives",
      "Why each is there, and what it costs. The dark part of a bar is exposed: " +
        "the units stood idle for it." +
        boundSentence(longest_collective),
      ops.length > 4 && axesTable(ops),
      table(ops, [
        textColumn("Collective", (op) => withDetail(op.name, op.reason)),
        textColumn("Over", (op) => op.over),
        textColumn("Algorithm", (op) => op.algorithm),
        numberColumn("Size", (op) => formatBytes(op.bytes)),
        ...COST_COLUMNS,
        numberColumn("Exposed", (op) => formatSeconds(op.exposed)),
        textColumn("", (op) => exposureBar(op.exposed, totalSeconds(op), totalSeconds(ops[0]))),
      ]),
    )
  );
}

// The timeline comes first, since reading it tells each op its track.
function runSections(data) {
  const timeline = timelineSection(data);
  const map = makeMap(data);
  return [
    devicesSection(data),
    timeline,
    map.node,
    arraysSection(data, map.showShards),
    chipSection(data),
    opsSection(data),
    collectivesSection(data),
  ];
}
