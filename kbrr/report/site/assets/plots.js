// Plots in SVG, drawn for the width at hand. Each has the same figures as a table under it.
const MARGIN = { left: 44, right: 14, top: 12, bottom: 42 };
const LETTER_WIDTH = 6.8;
const LABEL_HEIGHT = 13;
const MOST_NAMED_IN_PLACE = 24;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const withInterval = ([value, low, high]) => (low === null ? fixed(value) : `${fixed(value)} (${fixed(low)} to ${fixed(high)})`);
const axisTitle = ({ label, better }) => (better ? `${label} (${better} is better)` : label);
const asTable = (headers, rows) => make("details", {}, make("summary", {}, "As a table"), make("div", { className: "scroll", tabIndex: 0 }, tableOf(headers, rows)));

function linearAxis(estimates, includesZero, from, to) {
  const values = [...estimates.flat().filter((value) => value !== null), ...(includesZero ? [0] : [])];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = (most - least || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const [first, last] = [Math.floor(least / step), Math.max(Math.ceil(most / step), Math.floor(least / step) + 1)];
  const ticks = Array.from({ length: last - first + 1 }, (_, n) => Number(((first + n) * step).toPrecision(10)));
  return { ticks, at: (value) => from + ((value / step - first) / (last - first)) * (to - from) };
}

function frame(width, height, across, up, titles, description) {
  const bottom = height - MARGIN.bottom;
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    ...up.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: up.at(tick), y2: up.at(tick) }),
      svg("text", { class: "tick", x: MARGIN.left - 5, y: up.at(tick) + 4, "text-anchor": "end" }, tick),
    ]),
    ...across.ticks.map((tick) => svg("text", { class: "tick", x: across.at(tick), y: bottom + 16, "text-anchor": "middle" }, tick)),
    svg("text", { class: "tick", x: (MARGIN.left + width) / 2, y: height - 6, "text-anchor": "middle" }, titles[0]),
    svg("text", { class: "tick", transform: `translate(11 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, titles[1]),
  );
}

// The nearest place that is clear of every point and label, or failing that, the one that covers least.
function placeLabel(point, text, taken, width, height) {
  const size = text.length * LETTER_WIDTH;
  let best = null;
  for (let reach = 8; reach < height && best?.cost !== 0; reach += 7) {
    for (let turn = 0; turn < 16 && best?.cost !== 0; turn += 1) {
      const angle = (turn * 7 * Math.PI) / 8;
      const [x, y] = [point.x + reach * Math.cos(angle), point.y + reach * Math.sin(angle)];
      const left = Math.min(Math.max(x < point.x - 1 ? x - size : x, MARGIN.left), width - size);
      const box = { left, right: left + size, top: y - LABEL_HEIGHT / 2, bottom: y + LABEL_HEIGHT / 2 };
      const covered = taken.filter((other) => box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom);
      const cost = box.top < 0 || box.bottom > height - MARGIN.bottom ? Infinity : covered.length;
      if (!best || cost < best.cost) best = { cost, box, y, reach };
    }
  }
  taken.push(best.box);
  const label = svg("text", { x: best.box.left, y: best.y + 4 }, text);
  const nearestX = Math.min(Math.max(point.x, best.box.left), best.box.right);
  return best.reach > 10 ? [svg("line", { class: "leader", x1: point.x, y1: point.y, x2: nearestX, y2: best.y }), label] : [label];
}

function showTradeoff({ root, figures }, state) {
  const holder = root.querySelector(".tradeoff .plot");
  const hasBoth = ({ scores }) => scores[state.x][0] !== null && scores[state.y][0] !== null;
  const systems = figures.systems.filter((system) => hasBoth(system) && (system.isRanked || !state.zoom));
  if (!systems.length) return holder.replaceChildren(make("p", {}, "No system has both scores."));
  const [width, height] = [holder.clientWidth, 380];
  const across = linearAxis(systems.map(({ scores }) => scores[state.x]), !state.zoom, MARGIN.left, width - MARGIN.right);
  const up = linearAxis(systems.map(({ scores }) => scores[state.y]), !state.zoom, height - MARGIN.bottom, MARGIN.top);
  const metrics = [figures.metrics[state.x], figures.metrics[state.y]];
  const plot = frame(width, height, across, up, metrics.map(axisTitle), `${metrics[1].label} against ${metrics[0].label} for each system. A table follows.`);
  const points = systems.map(({ scores }) => ({ x: across.at(scores[state.x][0]), y: up.at(scores[state.y][0]) }));
  const taken = points.map(({ x, y }) => ({ left: x - 5, right: x + 5, top: y - 5, bottom: y + 5 }));
  const isNumbered = systems.length > MOST_NAMED_IN_PLACE;
  systems.forEach(({ name, isRanked, scores }, place) => {
    const { x, y } = points[place];
    const [[, left, right], [, low, high]] = [scores[state.x], scores[state.y]];
    if (left !== null) plot.append(svg("line", { class: "interval", x1: across.at(left), x2: across.at(right), y1: y, y2: y }));
    if (low !== null) plot.append(svg("line", { class: "interval", x1: x, x2: x, y1: up.at(low), y2: up.at(high) }));
    plot.append(svg("circle", { class: isRanked ? "point" : "point hollow", cx: x, cy: y, r: 4 }, svg("title", {}, name)));
    const label = isNumbered ? `${place + 1}` : name.length > 24 ? `${name.slice(0, 23)}…` : name;
    plot.append(...placeLabel(points[place], label, taken, width, height));
  });
  const rows = systems.map(({ name, scores }, place) => [isNumbered ? `${place + 1}. ${name}` : name, withInterval(scores[state.x]), withInterval(scores[state.y])]);
  const scale = state.zoom ? "The axes do not start at zero, which makes differences look larger." : "Both axes include zero. Hollow points are reference rows.";
  const note = `Bars are 95% intervals. ${scale}${isNumbered ? " The table names the numbers." : ""}`;
  holder.replaceChildren(plot, make("p", { className: "note" }, note), asTable(["System", ...metrics.map(({ label }) => label)], rows));
}

function curvePanel(figures, metric, width) {
  const height = 230;
  const estimateOf = (name) => figures.systems.find((system) => system.name === name).scores[metric];
  const curves = figures.curves.map(({ name, points }) => ({ name, points: points.filter(([, system]) => estimateOf(system)[0] !== null) }));
  const points = curves.flatMap((curve) => curve.points);
  if (!points.length) return "";
  const ticks = [...new Set(points.map(([strength]) => strength))].sort((a, b) => a - b);
  const span = Math.log(ticks.at(-1) / ticks[0]) || 1;
  const across = { ticks, at: (strength) => MARGIN.left + 8 + (Math.log(strength / ticks[0]) / span) * (width - MARGIN.left - MARGIN.right - 16) };
  const up = linearAxis(points.map(([, name]) => estimateOf(name)), true, height - MARGIN.bottom, MARGIN.top);
  const { label } = figures.metrics[metric];
  const plot = frame(width, height, across, up, ["bias (log scale)", ""], `${label} against the strength of the bias. A table follows.`);
  const place = ([strength, name]) => ({ x: across.at(strength), y: up.at(estimateOf(name)[0]) });
  const taken = points.map(place).map(({ x, y }) => ({ left: x - 5, right: x + 5, top: y - 5, bottom: y + 5 }));
  curves.filter((curve) => curve.points.length).forEach((curve, number) => {
    plot.append(svg("polyline", { class: `curve curve-${number % 4}`, points: curve.points.map(place).map(({ x, y }) => `${x},${y}`).join(" ") }));
    for (const point of curve.points) {
      const [{ x, y }, [, low, high]] = [place(point), estimateOf(point[1])];
      if (low !== null) plot.append(svg("line", { class: "interval", x1: x, x2: x, y1: up.at(low), y2: up.at(high) }));
      plot.append(svg("circle", { class: "point", cx: x, cy: y, r: 3 }, svg("title", {}, point[1])));
    }
    plot.append(...placeLabel(place(curve.points.at(-1)), curve.name, taken, width, height));
  });
  const rows = [...new Set(points.map(([, name]) => name))].map((name) => [name, withInterval(estimateOf(name))]);
  return make("div", {}, make("h3", {}, axisTitle(figures.metrics[metric])), plot, asTable(["System", label], rows));
}

function showCurves({ root, figures }, state) {
  const section = root.querySelector(".curves");
  section.hidden = !figures.curves.length;
  const holder = section.querySelector(".panels");
  const width = holder.clientWidth / Math.max(1, Math.floor(holder.clientWidth / 260));
  const metrics = [...new Set([state.rank, ...figures.metricOrder])].slice(0, 8);
  holder.replaceChildren(...(section.hidden ? [] : metrics.map((metric) => curvePanel(figures, metric, width))));
}
