// Wires each board's controls to the address, and draws what the address says.
const CHOOSES_EXAMPLES = ["q", "verdict", "status", "field", "order"];
const TYPING_PAUSE_MILLISECONDS = 200;
let drawings = 0;

function startBoard(root) {
  const figures = embedded(root, "figures");
  const names = figures.systems.map(({ name }) => name);
  const metricOptions = (label) => figures.metricOrder.map((metric) => make("option", { value: metric }, label(figures.metrics[metric].label)));
  for (const select of root.querySelectorAll("select.metrics")) select.append(...metricOptions(String));
  for (const select of root.querySelectorAll("select.systems")) select.append(...names.map((name) => make("option", { value: name }, name)));
  root.querySelector("[name=order]")?.append(make("option", { value: "" }, "as given"), ...metricOptions((label) => `largest gap in ${label}`));
  for (const header of root.querySelectorAll("th[data-metric]")) header.firstChild.onclick = () => go({ rank: header.dataset.metric });

  let typing;
  root.addEventListener("input", ({ target }) => {
    const changes = { [target.name]: target.type === "checkbox" ? target.checked && "yes" : target.value, claim: "" };
    if (CHOOSES_EXAMPLES.includes(target.name)) changes.example = "";
    clearTimeout(typing);
    if (target.name === "q") typing = setTimeout(() => go(changes, Boolean(addressState().q)), TYPING_PAUSE_MILLISECONDS);
    else go(changes);
  });
  return { root, figures, names, rows: [...root.querySelectorAll("table.scores tbody tr")], load: loaderFor(root) };
}

function stateOf({ root, figures, names }) {
  const [x, y = x] = figures.axes;
  const state = { view: "ranking", rank: figures.rankedBy, a: names[0], b: names[1] ?? names[0], x, y, ...addressState() };
  known(state.view, [...root.querySelectorAll(".view")].map((view) => view.dataset.view), "view");
  for (const metric of [state.rank, state.x, state.y, state.order ?? state.rank]) known(metric, figures.metricOrder, "metric");
  for (const name of [state.a, state.b]) known(name, names, "system");
  return state;
}

function showControls({ root }, state) {
  for (const control of root.querySelectorAll("select, input")) {
    if (control.type === "checkbox") control.checked = Boolean(state[control.name]);
    else if (control.value !== (state[control.name] ?? "")) control.value = state[control.name] ?? "";
  }
  for (const view of root.querySelectorAll(".view")) view.hidden = view.dataset.view !== state.view;
  for (const tab of root.querySelectorAll(".tabs a")) {
    tab.href = addressWith({ view: tab.dataset.view });
    tab.ariaCurrent = tab.dataset.view === state.view ? "page" : null;
  }
  root.querySelector(".why")?.setAttribute("href", addressWith({ view: "replies", order: state.rank, example: "", claim: "" }));
}

async function draw() {
  const drawing = ++drawings;
  const board = boards.find(({ root }) => root.dataset.board === addressState().board) ?? boards[0];
  for (const { root } of boards) root.hidden = root !== board.root;
  for (const link of document.querySelectorAll("header [data-board]")) link.ariaCurrent = link.dataset.board === board.root.dataset.board ? "page" : null;
  const problem = board.root.querySelector(".problem");
  const focusedClaim = document.activeElement.dataset.claim;
  // The viewer is emptied before it is filled, which must not make the page jump.
  board.root.style.minHeight = `${board.root.offsetHeight}px`;
  problem.hidden = true;
  let state;
  try {
    state = stateOf(board);
    showControls(board, state);
    if (state.view === "ranking") for (const show of [showScores, showComparison, showTradeoff, showCurves]) show(board, state);
    if (state.view === "replies") await showViewer(board, state, () => drawing !== drawings);
    board.root.querySelector(`[data-claim="${focusedClaim}"]`)?.focus({ preventScroll: true });
  } catch (error) {
    if (drawing !== drawings) return;
    if (state?.view === "replies") clearViewer(board.root.querySelector('.view[data-view="replies"]'), "");
    else for (const view of board.root.querySelectorAll(".view")) view.hidden = true;
    const cause = error instanceof Problem ? error.message : `This view cannot be shown (${error.message}).`;
    problem.replaceChildren(cause, " ", make("button", { type: "button", onclick: draw }, "Try again"), " ", make("a", { href: `#board=${board.root.dataset.board}` }, "Start afresh"));
    problem.hidden = false;
  }
  board.root.style.minHeight = "";
}

const boards = [...document.querySelectorAll(".board")].map(startBoard);
document.querySelector(".skip").onclick = () => document.querySelector("main").focus();
if (boards.length) {
  // A browser that comes back to the page fills in controls from its own memory.
  for (const control of document.querySelectorAll("select, input")) control.setAttribute("autocomplete", "off");
  let width = innerWidth;
  addEventListener("hashchange", draw);
  addEventListener("pageshow", draw);
  addEventListener("resize", () => width === innerWidth || ((width = innerWidth), draw()));
  draw();
}
