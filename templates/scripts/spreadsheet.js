// As in formats/spreadsheet.py, an apostrophe keeps a text from becoming a formula.
function asDelimited(rows, delimiter) {
  const isFormula = (text) => /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  const field = (text) => `"${isFormula(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  return rows.map((row) => `${row.map((text) => field(text.replace(/[\u2066-\u2069]/g, ""))).join(delimiter)}\r\n`).join("");
}

// Without the byte-order mark, Excel does not read UTF-8.
function saveAsCsv(rows, title) {
  const href = URL.createObjectURL(new Blob(["\ufeff", asDelimited(rows, ",")], { type: "text/csv" }));
  make("a", { href, download: `${title.match(/[\p{L}\p{N}]+/gu).join("-").slice(0, 80)}.csv` }).click();
}

// Tabs, so that a spreadsheet pastes it into columns. The Clipboard API is missing on a page served over plain HTTP.
function copyAsTable(rows, button) {
  const area = make("textarea", { value: asDelimited(rows, "\t"), readOnly: true });
  button.after(area);
  area.select();
  const isCopied = document.execCommand("copy");
  area.remove();
  button.focus();
  return isCopied;
}
