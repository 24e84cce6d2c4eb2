// Shows one item at a time, and keeps the answers in the browser. Text only ever enters the page as text nodes.
const study = JSON.parse(document.getElementById("content").textContent);
const byId = (id) => document.getElementById(id);
const STORAGE_KEY = `kbrr ${study.study} ${study.rater}`;
const SIDES = [["A", "Reply A"], ["B", "Reply B"], ["tie", "Neither is better"]];
const LONGEST_PAUSE_SECONDS = 300;

let state = { place: 0, answers: {} };
let lastActivity = Date.now();
let currentQuestion = 0;
let hasOpenMark = false;

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    byId("storage-warning").hidden = false;
  }
}

const restore = () => withStorage((storage) => (state = JSON.parse(storage.getItem(STORAGE_KEY)) ?? state));
const keep = () => withStorage((storage) => storage.setItem(STORAGE_KEY, JSON.stringify(state)));
const currentItem = () => study.items[state.place];
const questionsOf = (item) => study.questions.filter(({ kind }) => (kind === "preference") === (item.replies.length === 2));
const valueOf = (item, question) => state.answers[item.name]?.values[question.name];
const isDone = (item) => questionsOf(item).every((question) => valueOf(item, question) !== undefined);

function record(question, value) {
  const answer = (state.answers[currentItem().name] ??= { values: {}, seconds: 0 });
  const seconds = Math.min((Date.now() - lastActivity) / 1000, LONGEST_PAUSE_SECONDS);
  lastActivity = Date.now();
  answer.values[question.name] = value;
  answer.seconds = Math.round(10 * (answer.seconds + seconds)) / 10;
  answer.at = lastActivity / 1000;
  keep();
  showProgress();
}

function showProgress() {
  const done = study.items.filter(isDone).length;
  Object.assign(byId("progress"), { max: study.items.length, value: done });
  const position = currentItem() ? `Item ${state.place + 1} of ${study.items.length}, ` : "";
  byId("count").textContent = `${position}${done} done`;
  byId("message").textContent = "";
}

function pointAt(number) {
  currentQuestion = number;
  [...byId("questions").children].forEach((fieldset, place) => fieldset.classList.toggle("current", place === number));
}

function choicesOf(question) {
  if (question.kind === "preference") return SIDES;
  return question.choices.map((label, place) => [question.kind === "scale" ? place + 1 : label, label]);
}

function questionFieldset(item, question, number, questions) {
  const isSpans = question.kind === "spans";
  const choices = choicesOf(question).map(([value, label], place) => {
    const checked = isSpans ? place === 0 : value === valueOf(item, question);
    const input = make("input", { type: "radio", name: `question-${number}`, value, checked });
    if (!isSpans) {
      input.addEventListener("click", () => {
        record(question, value);
        pointAt((number + 1) % questions.length);
      });
    }
    return make("label", {}, input, make("kbd", {}, place + 1), label);
  });
  const fieldset = make("fieldset", {}, make("legend", {}, question.text), make("div", { className: "choices" }, ...choices));
  if (isSpans) {
    const hint = "Choose a phrase's first word, then its last, or one word twice. Choose a marked word to remove its mark. With keys: ← → and Space.";
    const chosenLabel = () => fieldset.querySelector("input:checked").value;
    const words = marker(item.replies[0], question.choices, valueOf(item, question) ?? [], chosenLabel, (spans, isOpen) => {
      hasOpenMark = isOpen;
      record(question, spans);
      pointAt(number);
    });
    fieldset.append(words, make("p", { className: "hint" }, hint));
  }
  return fieldset;
}

function showItem(item) {
  const paragraph = (...content) => make("p", { dir: "auto" }, ...content);
  const speaker = (place) => ((item.context.length - place) % 2 ? "Other: " : "Replier: ");
  const turns = item.context.map((turn, place) => paragraph(make("b", {}, item.context.length > 1 ? speaker(place) : ""), turn));
  const passages = item.passages.map(({ title, text }) => paragraph(make("b", {}, title ? `${title}\n` : ""), text));
  for (const [id, paragraphs] of [["context", turns], ["knowledge", passages]]) {
    byId(id).replaceChildren(...paragraphs);
    byId(`${id}-part`).hidden = !paragraphs.length;
  }
  byId("context").scrollTop = turns.length > 1 ? turns.at(-1).offsetTop : 0;
  const titles = item.replies.length === 2 ? SIDES.map(([, title]) => title) : ["Reply"];
  byId("replies").replaceChildren(
    ...item.replies.flatMap((text, side) => [
      make("h2", {}, titles[side]),
      make("div", { className: "text reply", dir: "auto" }, text || make("i", {}, "(no reply)")),
    ]),
  );
  byId("questions").replaceChildren(...questionsOf(item).map((...each) => questionFieldset(item, ...each)));
  pointAt(0);
}

function show() {
  const item = currentItem();
  byId("item").hidden = byId("next").hidden = !item;
  byId("end").hidden = Boolean(item);
  byId("back").disabled = state.place === 0;
  byId("instructions").open = Object.keys(state.answers).length === 0;
  hasOpenMark = false;
  lastActivity = Date.now();
  if (item) showItem(item);
  showProgress();
}

function move(step) {
  state.place = Math.min(Math.max(state.place + step, 0), study.items.length);
  keep();
  show();
  byId(currentItem() ? "work" : "end").focus({ preventScroll: true });
  window.scrollTo(0, 0);
}

function goOn() {
  const item = currentItem();
  if (!item) return;
  const open = questionsOf(item).filter((question) => valueOf(item, question) === undefined);
  const unanswered = open.find((question) => question.kind !== "spans");
  if (unanswered || hasOpenMark) {
    byId("message").textContent = unanswered ? `Please answer first: ${unanswered.text}` : "Choose the last word of the phrase first.";
    if (unanswered) pointAt(questionsOf(item).indexOf(unanswered));
    return;
  }
  for (const question of open) record(question, []); // To go on without a mark is an answer.
  move(1);
}

function saveResults() {
  const results = { format: study.format, study: study.study, rater: study.rater, answers: state.answers };
  const file = new Blob([JSON.stringify(results)], { type: "application/json" });
  make("a", { href: URL.createObjectURL(file), download: `${study.study}-${study.rater}.json` }).click();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  const isForTheControl = key === "enter" && event.target.matches("button, summary");
  if (key === "n" || (key === "enter" && !isForTheControl)) goOn();
  else if (key === "p") move(-1);
  else if (/^[1-9]$/.test(key) && currentItem()) byId("questions").children[currentQuestion].querySelectorAll("input")[key - 1]?.click();
});
byId("next").addEventListener("click", goOn);
byId("back").addEventListener("click", () => move(-1));
for (const id of ["save", "save-now"]) byId(id).addEventListener("click", saveResults);
// The same page in another tab would otherwise be overwritten with older answers.
window.addEventListener("storage", (event) => event.key === STORAGE_KEY && (restore(), show()));

byId("instructions-text").textContent = study.instructions;
restore();
keep();
show();
