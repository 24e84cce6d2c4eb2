// Shows two systems' replies to one example. Users' text only ever enters the page as text nodes.
const COMMON_WORDS = new Set(
  ("a an and are as at be but by for from had has have he i in is it it's its of on or she so that the their " +
    "they this to was we were with you の は が を に で と も た て です ます し な").split(" "),
);
const STATUS_NOTES = { cut: "cut at the length limit", empty: "empty", refused: "refused", failed: "no reply" };
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const loads = new Map();
const arrivals = new Map();

window.kbrrLoaded = (name, content) => arrivals.get(name)(content);

function load(name) {
  if (!loads.has(name)) {
    loads.set(name, new Promise((resolve) => arrivals.set(name, resolve)));
    document.head.append(Object.assign(document.createElement("script"), { src: `${name}.js` }));
  }
  return loads.get(name);
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function wordsOf(text) {
  const words = [...segmenter.segment(text)].filter((part) => part.isWordLike);
  return new Set(words.map((part) => part.segment.toLowerCase()).filter((word) => !COMMON_WORDS.has(word)));
}

function highlighted(text, shared) {
  return [...segmenter.segment(text)].map(({ segment }) =>
    shared.has(segment.toLowerCase()) ? element("mark", segment) : segment,
  );
}

function withSources({ text, entities }) {
  const characters = [...text]; // Spans count code points, and JavaScript's own offsets do not.
  const nodes = [];
  let done = 0;
  for (const [start, end, label] of entities) {
    const entity = Object.assign(element("span", characters.slice(start, end).join("")), { className: label, title: label });
    nodes.push(characters.slice(done, start).join(""), entity);
    done = end;
  }
  return [...nodes, characters.slice(done).join("")];
}

function replyNodes(reply, knowledgeWords) {
  const nodes = document.querySelector("#sources")?.checked ? withSources(reply) : highlighted(reply.text, knowledgeWords);
  const status = STATUS_NOTES[reply.status];
  return status ? [...nodes, element("small", ` (${status})`)] : nodes;
}

function startViewer(viewer) {
  const position = viewer.querySelector("#position");
  const sides = [...viewer.querySelectorAll(".side")];
  let latest = 0;

  async function show() {
    const turn = ++latest;
    const names = sides.map((side) => `replies-${side.querySelector("select").value}`);
    const [examples, ...systems] = await Promise.all(["examples", ...names].map(load));
    if (turn !== latest) return;
    const place = Math.min(Math.max(Math.floor(position.valueAsNumber) || 1, 1), examples.length) - 1;
    const example = examples[place];
    const replies = systems.map((own) => own[place]);
    const knowledgeWords = wordsOf(example.knowledge);
    const replyWords = wordsOf(replies.map((reply) => reply.text).join(" "));

    position.value = place + 1;
    viewer.querySelector("#example-id").textContent = `of ${examples.length.toLocaleString("en")} · id ${example.id}`;
    const turns = example.context.map((text) => element("p", text));
    viewer.querySelector("#context").replaceChildren(...(turns.length ? turns : [element("small", "(not available)")]));
    viewer.querySelector("#knowledge").replaceChildren(...highlighted(example.knowledge, replyWords));
    sides.forEach((side, number) => {
      side.querySelector(".reply").replaceChildren(...replyNodes(replies[number], knowledgeWords));
    });
  }

  for (const [button, step] of [["#previous", -1], ["#next", 1]]) {
    viewer.querySelector(button).addEventListener("click", () => {
      position.value = (position.valueAsNumber || 1) + step;
      show();
    });
  }
  viewer.addEventListener("change", show);
  show();
}

const viewer = document.querySelector("#viewer");
if (viewer) startViewer(viewer);
