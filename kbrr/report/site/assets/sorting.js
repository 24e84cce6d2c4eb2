// Sorts the ranked rows by the chosen column. The reference rows stay below them.
for (const table of document.querySelectorAll("table.sortable")) {
  const headers = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const given = [...body.rows];

  headers.forEach((header, column) => {
    const button = header.querySelector("button");
    button.addEventListener("click", () => {
      const reversed = { ascending: "descending", descending: "ascending" };
      const order = reversed[header.getAttribute("aria-sort")] ?? button.dataset.first;
      const sign = order === "ascending" ? 1 : -1;
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", order);
      body.append(...[...given].sort((a, b) => compareCells(a.cells[column], b.cells[column], sign)));
    });
  });
}

function compareCells(a, b, sign) {
  const [first, second] = [a.dataset.value, b.dataset.value];
  if (first === undefined) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  if (first === "" || second === "") return (first === "") - (second === "");
  return sign * (first - second);
}
