// The table of scores, and the comparison of two systems.
const SIGNIFICANCE = 0.05;
const fixed = (value) => (value === null || value === undefined ? "n/a" : value.toFixed(1));
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(Math.abs(value) < 0.1 && value ? 2 : 1);

function tableOf(headers, rows) {
  const cell = (tag, scope) => (content, place) => make(place ? tag : "th", { scope: place && tag === "td" ? "" : scope, className: place ? "" : "name" }, content);
  const head = make("thead", {}, make("tr", {}, ...headers.map(cell("th", "col"))));
  return make("table", {}, head, make("tbody", {}, ...rows.map((row) => make("tr", {}, ...row.map(cell("td", "row"))))));
}

function orderBy(figures, metric) {
  const value = (place) => figures.systems[place].scores[metric][0];
  const sign = figures.metrics[metric].better === "lower" ? 1 : -1;
  const ranked = [...figures.systems.keys()].filter((place) => figures.systems[place].isRanked);
  const order = ranked.sort((a, b) => (value(a) === null) - (value(b) === null) || sign * (value(a) - value(b)));
  return { order, ranks: order.map(() => "–"), lead: `Sorted by ${figures.metrics[metric].label}, by which these systems cannot be ranked.` };
}

function showScores({ root, figures, rows }, state) {
  const ranking = figures.rankings[state.rank] ?? orderBy(figures, state.rank);
  const table = root.querySelector("table.scores");
  const header = [...table.tHead.rows[0].cells].find((cell) => cell.dataset.metric === state.rank);
  for (const cell of table.tHead.rows[0].cells) cell.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", figures.metrics[state.rank].better === "lower" ? "ascending" : "descending");
  root.querySelector(".lead").textContent = ranking.lead;
  root.querySelector(".meaning").textContent = header.dataset.meaning;
  const largest = Math.max(...figures.systems.map(({ scores }) => scores[state.rank][0] ?? 0));
  rows.forEach((row, place) => {
    for (const cell of row.cells) cell.classList.toggle("chosen", cell.cellIndex === header.cellIndex);
    const share = Math.max(0, figures.systems[place].scores[state.rank][0]) / largest;
    row.cells[header.cellIndex].style.setProperty("--share", `${100 * (share || 0)}%`);
  });
  ranking.order.forEach((place, position) => {
    const rank = rows[place].querySelector(".rank");
    rank.textContent = ranking.ranks[position];
    rank.classList.toggle("top", /^1(–|$)/.test(ranking.ranks[position]));
    table.tBodies[0].append(rows[place]);
  });
}

function differenceOf(ranking, a, b) {
  const given = ranking.differences[`${a} ${b}`];
  if (given) return given;
  const [delta, low, high, p] = ranking.differences[`${b} ${a}`];
  return [...[delta, high, low].map((value) => (value === null ? null : -value)), p];
}

function showComparison({ root, figures, names }, state) {
  const [a, b] = [state.a, state.b].map((name) => names.indexOf(name));
  const holder = root.querySelector(".differences");
  if (a === b || !figures.systems[a].isRanked || !figures.systems[b].isRanked) {
    holder.replaceChildren(make("p", {}, "Choose two systems that are ranked."));
    return;
  }
  const rows = figures.metricOrder.filter((metric) => figures.rankings[metric]).map((metric) => {
    const ranking = figures.rankings[metric];
    const [delta, low, high, p] = differenceOf(ranking, a, b);
    const winner = ranking.order.indexOf(a) < ranking.order.indexOf(b) ? "A" : "B";
    const finding = p === null ? "untested" : p < SIGNIFICANCE ? make("b", {}, `${winner} is better`) : "may be chance";
    const interval = low === null ? "n/a" : `${signed(low)} to ${signed(high)}`;
    return [figures.metrics[metric].label, delta === null ? "n/a" : signed(delta), interval, finding];
  });
  holder.replaceChildren(tableOf(["Metric", "A − B", "95% interval", "Finding"], rows));
}
