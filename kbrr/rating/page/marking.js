// Marks spans by their first and last word, which works alike by touch, mouse and keyboard.

function marker(text, labels, initialSpans, chosenLabel, onChange) {
  const segments = segmentsOf(text);
  const words = segments.filter((segment) => segment.isWord);
  const area = make("div", { className: "text words", dir: "auto" });
  let spans = initialSpans;
  let first = null;
  const spanAt = (word) => spans.find(([start, end]) => start <= word.start && word.end <= end);

  function choose(word) {
    const span = spanAt(word);
    if (first) {
      const [start, end] = [Math.min(first.start, word.start), Math.max(first.end, word.end)];
      spans = [...spans.filter((other) => other[1] <= start || other[0] >= end), [start, end, chosenLabel()]];
    } else if (span) {
      spans = spans.filter((other) => other !== span);
    }
    first = first || span ? null : word;
    onChange(spans, first !== null);
    draw(word);
  }

  function wordButton(word, isTabStop) {
    const span = spanAt(word);
    const button = make("button", { type: "button", className: "word", tabIndex: isTabStop ? 0 : -1 }, word.text);
    button.classList.toggle("pending", word === first);
    button.setAttribute("aria-pressed", Boolean(span) || word === first);
    if (span) button.dataset.label = labels.indexOf(span[2]);
    button.addEventListener("click", () => choose(word));
    return span?.[1] === word.end ? [button, make("small", {}, `[${span[2]}]`)] : [button];
  }

  function draw(focused) {
    const tabStop = focused ?? words[0];
    area.replaceChildren(...segments.flatMap((each) => (each.isWord ? wordButton(each, each === tabStop) : each.text)));
    if (focused) area.querySelector('[tabindex="0"]').focus();
  }

  area.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const buttons = [...area.querySelectorAll("button")];
    if (step) buttons[buttons.indexOf(event.target) + step]?.focus();
  });
  draw();
  return area;
}
