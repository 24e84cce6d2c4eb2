// Users' text only ever enters a page through here, as text nodes.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Offsets count code points, as Python does and JavaScript does not.
function segmentsOf(text) {
  let end = 0;
  return [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)].map(({ segment, isWordLike }) => {
    const start = end;
    end += [...segment].length;
    return { text: segment, start, end, isWord: isWordLike };
  });
}
