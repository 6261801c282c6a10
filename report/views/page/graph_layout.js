// Where the nodes and cables of a graph stand on its canvas. The chips, or the slices, stand round a
// circle in the graph's own order. Switches stand inside it, a ring for each hop from the nearest.

const GRAPH = { mostHeight: 720, margin: 34, numbersPerCable: 7, blockGap: 0.8 };

// A link is one direction of a cable, and is drawn as the half of it at its sender.
function readGraph(map, graph, index, report) {
  const isDcn = graph.slice === undefined;
  const count = graph.order.length;
  const prefix = !isDcn && report.pod.slices > 1 ? `${graph.slice}/` : "";
  const speeds = new Map(isDcn ? [] : pairs(map.chip_speeds));
  const devices = report.pod.devices / report.pod.chips;
  const ends = range(count).map((end) => {
    const listed = index * count + end;
    return {
      label: String(end),
      name: prefix + end,
      speed: (speeds.get(listed) ?? graph.steps) / graph.steps,
      positions: (!isDcn && map.positions?.slice(listed * devices, (listed + 1) * devices)) || [0],
      links: [],
    };
  });
  const switches = graph.switches.map((name) => ({ label: `switch:${name}`, name, links: [] }));
  const nodes = [...ends, ...switches];
  for (let at = 0; at < graph.cables.length; at += GRAPH.numbersPerCable) {
    const [from, to, axis, ...figures] = graph.cables.slice(at, at + GRAPH.numbersPerCable);
    [
      [nodes[from], nodes[to]],
      [nodes[to], nodes[from]],
    ].forEach(([source, target], way) =>
      source.links.push({
        source,
        target,
        axis,
        name: `${isDcn ? "dcn" : "link"}:${prefix}${source.label}:${target.label}`,
        busy: figures[way] && ((figures[way] / graph.steps) * graph.longest_s) / report.time_s,
        speed: figures[2 + way] / graph.steps,
      }),
    );
  }
  return {
    isDcn,
    caption: isDcn ? "between slices" : `slice ${graph.slice}`,
    ends: graph.order.map((end) => ends[end]),
    switches,
    block: graph.levels[0] < count ? count / graph.levels[0] : count,
    links: nodes.flatMap((node) => node.links),
  };
}

// The switches, by their hops from the nearest end.
function tiersOf(graph) {
  const seen = new Set(graph.ends);
  const tiers = [];
  for (let tier = graph.ends; tier.length > 0; tiers.push(tier)) {
    tier = distinct(tier.flatMap((node) => node.links.map((link) => link.target))).filter(
      (node) => !seen.has(node),
    );
    tier.forEach((node) => seen.add(node));
  }
  return [...tiers, graph.switches.filter((node) => !seen.has(node))].filter((tier) => tier.length);
}

// A switch faces the middle of the nodes outside it that it serves. If those are all round the
// circle, as a spine's leaves are, its tier is spread evenly instead.
function turnTier(tier, outside) {
  const pulls = tier.map((node) => {
    const served = node.links.map((link) => link.target).filter((other) => outside.has(other));
    return [Math.cos, Math.sin].map(
      (part) => sum(served.map((other) => part(other.angle))) / Math.max(served.length, 1),
    );
  });
  const angles = pulls.map(([x, y]) => Math.atan2(y, x));
  const areApart = distinct(angles.map((angle) => angle.toFixed(4))).length === tier.length;
  const isDrawn = areApart && pulls.every((pull) => Math.hypot(...pull) > 0.3);
  tier.forEach((node, i) => {
    node.angle = isDrawn ? angles[i] : (2 * Math.PI * (i + 0.5)) / tier.length - Math.PI / 2;
  });
  return isDrawn;
}

// Sets each node's `point`, and each link's `bend` and `end`: it curves to the middle of its cable.
function layOutGraph(graph, width) {
  const height = Math.min(width, GRAPH.mostHeight, 260 + 12 * graph.ends.length);
  const centre = [width / 2, height / 2];
  const radius = height / 2 - GRAPH.margin;
  const put = (node, share) => {
    node.point = [Math.cos, Math.sin].map((part, i) => centre[i] + share * radius * part(node.angle));
  };
  const blocks = graph.ends.length / graph.block;
  const gap = blocks > 1 ? Math.max(GRAPH.blockGap, graph.block / 10) : 0;
  const places = graph.ends.length + blocks * gap;
  graph.ends.forEach((node, i) => {
    const place = i + (Math.floor(i / graph.block) + 0.5) * gap + 0.5;
    node.angle = (2 * Math.PI * place) / places - Math.PI / 2;
    put(node, 1);
  });
  const tiers = tiersOf(graph);
  tiers.forEach((tier, depth) => {
    const isDrawn = turnTier(tier, new Set(depth ? tiers[depth - 1] : graph.ends));
    const share = depth === 0 && isDrawn ? 0.76 : (0.76 * (tiers.length - depth)) / (tiers.length + 0.5);
    tier.forEach((node) => put(node, tier.length > 1 || isDrawn ? share * (isDrawn ? 1 : 0.7) : 0));
  });
  const fromCentre = ([x, y]) => Math.hypot(x - centre[0], y - centre[1]);
  for (const link of graph.links) {
    const [from, to] = [link.source.point, link.target.point];
    // A cable within one ring bows inwards, and the more so the longer it is.
    const isChord = Math.abs(fromCentre(from) - fromCentre(to)) < 1;
    const bow = isChord ? Math.min((0.75 * Math.hypot(to[0] - from[0], to[1] - from[1])) / radius, 0.7) : 0;
    const control = range(2).map((i) => centre[i] * bow + ((1 - bow) * (from[i] + to[i])) / 2);
    link.bend = range(2).map((i) => (from[i] + control[i]) / 2);
    link.end = range(2).map((i) => (from[i] + 2 * control[i] + to[i]) / 4);
  }
  return { height, centre, radius, pitch: (2 * Math.PI * radius) / places };
}
