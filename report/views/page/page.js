// The frame of every page, and the choice of what goes in it.

function wiringInWords(pod) {
  if (pod.twist) return "twisted torus";
  if (pod.wrap.length === 0) return "mesh with no wraparound";
  const longAxes = pod.shape.split("x").filter((length) => length !== "1");
  return pod.wrap.length === longAxes.length
    ? "torus"
    : `mesh that wraps on ${pod.wrap.join(" and ")}`;
}

function podInWords(pod) {
  const form = pod.wiring ?? `a ${pod.shape} ${wiringInWords(pod)}`;
  const each = pod.slices > 1 ? `${pod.slices} slices, each ` : "";
  return [
    `${formatCount(pod.chips, "chip")} of TPU ${pod.generation}, in ${each}${form}`,
    pod.dcn_wiring && `joined by ${pod.dcn_wiring}`,
    pod.failed.length && `dead: ${pod.failed.join(", ")}`,
    pod.slowed.length && `slow: ${pod.slowed.join(", ")}`,
    pod.software !== "tuned-jax" && `under ${pod.software}`,
    pod.ideal && "at datasheet rates",
  ]
    .filter(Boolean)
    .join("; ");
}

function titleOf({ args, report }) {
  const flags = args.findIndex((word) => word.startsWith("--"));
  const words = report.script ? [report.script] : args.slice(0, flags < 0 ? args.length : flags);
  const valueOf = (flag) => args.includes(flag) && args[args.indexOf(flag) + 1];
  const pod = report.pod?.name ?? valueOf("--pod");
  return [...words, valueOf("--model"), pod && !pod.includes(",") && `on ${pod}`]
    .filter(Boolean)
    .join(" ");
}

function subtitles({ pod, params, recipe }) {
  const job =
    recipe &&
    `${formatCount(params)} parameters; ${formatCount(recipe.batch, "sequence")} of ` +
      `${formatCount(recipe.seq, "token")} in ${recipe.dtype}; mesh ${recipe.mesh}` +
      (recipe.remat ? `; remat ${recipe.remat}` : "");
  return html("p", { class: "faint" }, pod && podInWords(pod), job && [html("br"), job]);
}

function remarks(data) {
  const remark = (kind, text) =>
    html("p", { class: `remark ${kind.toLowerCase()}` }, html("b", {}, `${kind}: `), text);
  const all = (key) => data.report[key] ?? [];
  return [
    all("warnings").map((text) => remark("Warning", text)),
    all("notes").map((text) => remark("Note", text)),
    data.report.accuracy && remark("Accuracy", data.report.accuracy.summary),
    data.omissions.map((text) => remark("Note", `to keep this page small, ${text}`)),
  ];
}

// The functions that make the page's summary and its other sections.
function partsFor(data) {
  if (data.programs) return [scriptSummary, scriptSections];
  if (data.sweep) return [sweepSummary, sweepSections];
  if (data.report.plans) return [searchSummary, searchSections];
  return data.timeline ? [runSummary, runSections] : [topoSummary, topoSections];
}

function showPage(data) {
  const [summary, details] = partsFor(data);
  const sections = [
    section(
      "summary",
      "Summary",
      null,
      summary(data),
      html("code", { class: "command" }, (data.programs ? "python -m " : "") + formatArgs(data.args)),
      remarks(data),
    ),
    ...details(data),
  ].filter(Boolean);
  document.title = `${titleOf(data)} · podsim`;
  document.body.replaceChildren(
    html(
      "nav",
      {},
      html(
        "div",
        {},
        html("b", {}, "podsim"),
        sections.map((node) => html("a", { href: `#${node.id}` }, node.firstChild.textContent)),
      ),
    ),
    html(
      "main",
      {},
      html("h1", {}, titleOf(data)),
      subtitles(data.report),
      sections,
      html(
        "footer",
        {},
        `Simulated by podsim ${data.version}. These are predictions, not measurements.`,
      ),
    ),
    html("div", { id: "tip", hidden: "" }),
  );
}
