// Chooses the examples that the address asks for, and their order.
function matchesSearch(example, passages, replies, query) {
  const texts = [example.id, ...example.context, ...passages.flatMap((passage) => passage.slice(1)), ...replies.map(({ text }) => text)];
  const everything = texts.join("\n").toLowerCase();
  return query.toLowerCase().split(/\s+/).every((word) => everything.includes(word));
}

function chosenPlaces(figures, data, systems, state) {
  const [field, value] = state.field ? JSON.parse(state.field) : [];
  const places = [...data.examples.keys()].filter((place) => {
    const example = data.examples[place];
    const replies = systems.map((own) => own[place]);
    if (field && example.fields[field] !== value) return false;
    if (state.status && !replies.some(({ status }) => status === state.status)) return false;
    if (state.verdict && !replies.some(({ claims }) => claims?.some((claim) => claim[2] === state.verdict))) return false;
    return !state.q || matchesSearch(example, data.knowledge[example.knowledge], replies, state.q);
  });
  if (!state.order) return places;
  const column = figures.metricOrder.indexOf(state.order);
  const gapAt = (place) => {
    const [first, second] = systems.map((own) => own[place].scores?.[column] ?? null);
    return first === null || second === null ? -1 : Math.abs(first - second);
  };
  return places.sort((a, b) => gapAt(b) - gapAt(a));
}

function fieldOptions(fields) {
  const optionsOf = ([name, values]) => values.map((value) => make("option", { value: JSON.stringify([name, value]) }, `${name}: ${value}`));
  return [make("option", { value: "" }, "any"), ...Object.entries(fields).flatMap(optionsOf)];
}
