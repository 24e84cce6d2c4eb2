// Marks stretches of a text. Every mark has a line style or a sign of its own, besides its colour.
const VERDICT_SIGNS = { supported: "✓", contradicted: "✗", unsupported: "?", personal: "I", unchecked: "–" };
const FUNCTION_WORDS = new Set(
  `a about after all also am an and any are as at be because been before but by can could did do does for from had has
  have he her here him his how i if in into is it it's its just me more most my no not of on one or our out she should so
  some such than that the their them then there these they this those to too up us very was we were what when where which
  who why will with would you your の は が を に で と も た て です ます し な`.split(/\s+/),
);

// Spans are [start, end, ...], in order. `wrap` makes the element for one.
function withSpans(text, spans, wrap) {
  const characters = [...text];
  const nodes = [];
  let done = 0;
  spans.forEach((span, number) => {
    const start = Math.max(span[0], done);
    if (start >= span[1]) return;
    nodes.push(characters.slice(done, start).join(""), wrap(characters.slice(start, span[1]).join(""), span, number));
    done = span[1];
  });
  return [...nodes, characters.slice(done).join("")];
}

// A full stop counts as a word, so that no phrase runs on over one.
const wordsOf = (text) => segmentsOf(text).filter((part) => part.isWord || /[.!?。]/.test(part.text)).map((word) => ({ ...word, text: word.text.toLowerCase() }));
const asPhrase = (words) => ` ${words.map(({ text }) => text).join(" ")} `;

// One shared word may be chance, and one that the dialogue has too may come from there. So this takes phrases.
function takenSpans(text, passages, context) {
  const known = passages.map(([, title, passage]) => asPhrase(wordsOf(`${title} ${passage}`))).join("|");
  const said = new Set(wordsOf(context.join(" ")).map((word) => word.text));
  const words = wordsOf(text);
  const spans = [];
  for (let first = 0; first < words.length; first += 1) {
    let end = first;
    while (words[end]?.isWord && known.includes(asPhrase(words.slice(first, end + 1)))) end += 1;
    const content = words.slice(first, end).filter((word) => !FUNCTION_WORDS.has(word.text));
    if (content.length > 1 && content.some((word) => !said.has(word.text))) {
      spans.push([content[0].start, content.at(-1).end]);
      first = end - 1;
    }
  }
  return spans;
}

const verdictSign = (verdict) => make("span", { className: "sign", ariaLabel: verdict, role: "img" }, VERDICT_SIGNS[verdict]);

function legendOf(marks) {
  const key = (name, ...more) => [make("span", { className: name }, name, ...more), " "];
  if (marks === "claims") return [...Object.keys(VERDICT_SIGNS).slice(0, 4).flatMap((verdict) => key(verdict, verdictSign(verdict))), "Choose a claim to see its evidence."];
  if (marks === "sources") return ["database", "speaker", "other"].flatMap((label) => key(label));
  return marks === "taken" ? [make("mark", {}, "Marked"), " phrases stand in the knowledge, and were not all in the dialogue."] : [];
}
