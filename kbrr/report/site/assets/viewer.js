// Shows two systems' replies to one example, with their scores, claims and evidence.
const STATUS_NOTES = { cut: "Cut at the length limit", empty: "The reply is empty", refused: "The model refused", failed: "There is no reply" };
const VERDICT_MEANINGS = {
  supported: "The knowledge supports this.",
  contradicted: "The knowledge says otherwise.",
  unsupported: "The knowledge does not say this.",
  personal: "This is the speaker's own opinion or experience.",
  unchecked: "This could not be checked.",
};

function clearViewer(view, message) {
  view.querySelector(".example").hidden = true;
  view.querySelector(".position").textContent = message;
  for (const holder of view.querySelectorAll(".shown")) holder.replaceChildren();
}

async function repliesOf({ load, names }, name) {
  const content = await load(`replies-${names.indexOf(name)}`);
  if (content.system !== name) throw new Problem(`The file of ${name} holds the replies of ${content.system}. Build the site again.`);
  return content.replies;
}

async function showViewer(board, state, isStale) {
  const view = board.root.querySelector('.view[data-view="replies"]');
  // Nothing stays under a name that may have changed.
  clearViewer(view, "Loading…");
  const [data, ...systems] = await Promise.all([board.load("examples"), repliesOf(board, state.a), repliesOf(board, state.b)]);
  if (isStale()) return;
  const fields = view.querySelector("[name=field]");
  if (!fields.options.length) fields.append(...fieldOptions(data.fields));
  fields.value = known(state.field ?? "", [...fields.options].map(({ value }) => value), "field");
  fields.parentElement.hidden = fields.options.length < 2;

  const places = chosenPlaces(board.figures, data, systems, state);
  const ids = data.examples.map(({ id }) => id);
  const place = state.example ? ids.indexOf(known(state.example, ids, "example")) : places[0];
  const position = places.indexOf(place);
  for (const button of view.querySelectorAll("[data-step]")) {
    const next = ids[places[position + Number(button.dataset.step)]];
    button.ariaDisabled = next === undefined;
    button.onclick = () => next === undefined || go({ example: next, claim: "" });
  }
  if (place === undefined) return clearViewer(view, "No example fits these filters.");
  const count = position < 0 ? "Outside these filters" : `${(position + 1).toLocaleString("en")} of ${places.length.toLocaleString("en")}`;
  view.querySelector(".position").textContent = `${count} · id ${ids[place]}`;
  view.querySelector(".example").hidden = false;
  showExample(view, board.figures, data.examples[place], data.knowledge[data.examples[place].knowledge], systems.map((own) => own[place]), state);
}

function showExample(view, figures, example, passages, replies, state) {
  const can = { claims: replies.some(({ claims }) => claims), sources: replies.some(({ entities }) => entities), taken: true, none: true };
  const marks = can[state.marks ?? "claims"] ? (state.marks ?? "claims") : "taken";
  const choice = view.querySelector("[name=marks]");
  for (const option of choice.options) option.disabled = !can[option.value || "claims"];
  choice.value = marks === "claims" ? "" : marks;
  view.querySelector(".legend").replaceChildren(...legendOf(marks));
  showContext(view, example.context);
  let evidence = [];
  view.querySelectorAll(".side").forEach((side, number) => {
    const reply = replies[number];
    const own = reply.knowledge ?? passages;
    const claimName = (place) => `${side.dataset.side}${place + 1}`;
    const chosen = marks === "claims" ? reply.claims?.find((_, place) => claimName(place) === state.claim) : null;
    if (chosen && !reply.knowledge) evidence = chosen[4];
    const nodes = {
      claims: () => withSpans(reply.text, reply.claims ?? [], (text, claim, place) => claimElement(text, claim, claimName(place), claim === chosen, example)),
      taken: () => withSpans(reply.text, takenSpans(reply.text, own, example.context), (text) => make("mark", {}, text)),
      sources: () => withSpans(reply.text, reply.entities, (text, [, , label]) => make("span", { className: label, title: label }, text)),
      none: () => [reply.text],
    }[marks]();
    side.querySelector(".shown").replaceChildren(
      make("div", { className: "text reply", dir: "auto" }, ...nodes),
      STATUS_NOTES[reply.status] ? make("p", { className: "flag" }, STATUS_NOTES[reply.status]) : "",
      chosen ? evidencePanel(chosen, own) : "",
      reply.knowledge ? make("details", {}, make("summary", {}, "This system had its own knowledge"), ...passageElements(own, [])) : "",
      scoreList(figures, reply),
    );
  });
  const knowledge = view.querySelector(".knowledge");
  knowledge.replaceChildren(...(passages.length ? passageElements(passages, evidence) : ["There is none."]));
  knowledge.scrollTop = (knowledge.querySelector("mark")?.offsetTop ?? 0) - 40;
}

function showContext(view, turns) {
  const holder = view.querySelector(".context");
  const speaker = (place) => make("b", {}, (turns.length - place) % 2 ? "User " : "System ");
  const elements = turns.map((turn, place) => make("p", { dir: "auto" }, turns.length > 1 ? speaker(place) : "", turn));
  view.querySelector(".context-title").textContent = turns.length > 1 ? "Dialogue" : "Question or review";
  holder.replaceChildren(...(turns.length ? elements : ["It is not available."]));
  holder.scrollTop = elements.at(-1)?.offsetTop ?? 0;
}

function passageElements(passages, evidence) {
  return passages.map(([id, title, text], number) => {
    const spans = evidence.filter(([passage]) => passage === number).map((each) => each.slice(1)).sort((a, b) => a[0] - b[0]);
    const heading = passages.length > 1 || title ? make("b", {}, `[${id}] ${title} `) : "";
    return make("p", { dir: "auto" }, heading, ...withSpans(text, spans, (piece) => make("mark", {}, piece)));
  });
}

// A link, since a button cannot wrap over lines.
function claimElement(text, [, , verdict], name, isChosen, example) {
  const href = addressWith({ example: example.id, claim: isChosen ? "" : name });
  const element = make("a", { href, className: `claim ${verdict}`, ariaCurrent: isChosen }, text, verdictSign(verdict));
  element.dataset.claim = name;
  return element;
}

function evidencePanel([, , verdict, support, evidence], passages) {
  const quote = ([number, start, end]) => make("blockquote", { dir: "auto" }, make("b", {}, `[${passages[number][0]}] `), [...passages[number][2]].slice(start, end).join(""));
  const finding = `${VERDICT_MEANINGS[verdict]} Support: ${Math.round(100 * support)}%.`;
  const nearest = evidence.length ? (verdict === "unsupported" ? " The nearest that it comes:" : "") : " Nothing in the knowledge bears on it.";
  return make("div", { className: "evidence", role: "status" }, make("p", {}, make("b", {}, `${verdict}. `), finding, nearest), ...evidence.map(quote));
}

function scoreList(figures, reply) {
  const scores = figures.metricOrder.map((metric, column) => [figures.metrics[metric].label, reply.scores?.[column] ?? null]);
  const shown = scores.filter(([, value]) => value !== null);
  return make("ul", { className: "chips" }, ...shown.map(([label, value]) => make("li", {}, `${label} `, make("b", {}, fixed(value)))));
}
