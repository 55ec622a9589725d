const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const NUMBER_OR_BIN = /^(<|>=)?(-?[\d.]+(?:e[+-]?\d+)?)(?:-[-\d.e+]+)?$/;

// Numbers and bins ("<13", "13-15", ">=15") go by value, then words, then what is missing.
function compareLabels(parts, others) {
  for (const [place, part] of parts.entries()) {
    const other = others[place];
    if (part === other) continue;
    if (part === null || other === null) return part === null ? 1 : -1;
    const [a, b] = [part.match(NUMBER_OR_BIN), other.match(NUMBER_OR_BIN)];
    const order = a && b ? a[2] - b[2] || (b[1] === "<") - (a[1] === "<") : !a - !b;
    return order || collator.compare(part, other);
  }
  return 0;
}

// A crossed group's values, or else the cell's own text without a model's marker or the small print.
function labelOf(cell) {
  if (cell.dataset.parts) return JSON.parse(cell.dataset.parts);
  return [[...cell.childNodes].filter((node) => !node.matches?.(".swatch, small")).map((node) => node.textContent).join("").trim()];
}

function sortable(table) {
  const body = table.tBodies[0];
  const headers = [...table.tHead.rows[0].cells];

  function sortBy(column) {
    const sign = headers[column].ariaSort === "ascending" ? -1 : 1;
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[column].ariaSort = sign > 0 ? "ascending" : "descending";
    const isNumeric = [...body.rows].some((row) => "order" in row.cells[column].dataset);
    body.append(...[...body.rows].sort((firstRow, secondRow) => {
      const [a, b] = [firstRow.cells[column], secondRow.cells[column]];
      if (!isNumeric) return sign * compareLabels(labelOf(a), labelOf(b));
      // Undefined values stay last in either direction.
      return ("order" in b.dataset) - ("order" in a.dataset) || sign * (a.dataset.order - b.dataset.order) || 0;
    }));
  }

  headers.forEach((header, column) => {
    if (header.tagName !== "TH" || header.classList.contains("axis")) return;
    const button = make("button", { type: "button", className: "sorter" });
    button.append(...[...header.childNodes].filter((node) => node.className !== "below"));
    button.addEventListener("click", () => sortBy(column));
    header.prepend(button);
  });
}

function filterable(table) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length <= 5) return;
  const line = document.getElementById("table-filter").content.firstChild.cloneNode(true);
  const [filter, status] = line.children;
  const names = (row) => [...all(".words", row).map((cell) => cell.textContent), ...all(".cut", row).map((cut) => cut.title)].join(" ");
  filter.addEventListener("input", () => {
    const matches = matcher(filter.value);
    for (const row of rows) row.classList.toggle("filtered-out", !matches(names(row)));
    status.textContent = rows.every((row) => row.classList.contains("filtered-out")) ? status.dataset.none : "";
  });
  table.parentElement.before(line);
}

// A table too wide for its screen becomes a card for each row. A matrix cannot, so it scrolls, by keyboard too.
function fitToScreen(box) {
  const table = box.querySelector("table");
  const overflows = () => box.scrollWidth > box.clientWidth + 1;
  box.classList.remove("cards", "fits");
  if (overflows() && table?.matches(".data")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of all("tbody td", table)) cell.dataset.heading = headings[cell.cellIndex];
    box.classList.add("cards");
  }
  if (overflows()) box.tabIndex = 0;
  else box.removeAttribute("tabindex");
  box.classList.toggle("fits", !overflows());
}

const fittedWidths = new WeakMap();
const fitter = new ResizeObserver((changes) => {
  for (const { target, contentRect: { width } } of changes) {
    // Fitting changes the box's height, which an observer may not do within its own call.
    if (width && width !== fittedWidths.get(target)) requestAnimationFrame(() => fitToScreen(target));
    fittedWidths.set(target, width);
  }
});

for (const table of all("table.sortable")) {
  sortable(table);
  filterable(table);
}
for (const box of all(".scroll")) fitter.observe(box);
