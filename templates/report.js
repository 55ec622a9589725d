"use strict";
// The page is complete without this script. It shows numbers that are already in the page, and computes none.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  function thresholdSlider(root) {
    const { models, first } = JSON.parse(root.querySelector("script").textContent);
    const [choice, range, reset] = ["select", "input", "button"].map((tag) => root.querySelector(tag));
    const point = Object.assign(document.createElement("span"), { className: "moving-point" });
    root.querySelector(".picture")?.append(point);

    function show() {
      const model = models[choice.selectedIndex];
      const place = range.valueAsNumber;
      for (const field of all("[data-shows]", root)) field.textContent = model.texts[field.dataset.shows][place];
      range.setAttribute("aria-valuetext", model.texts.threshold[place]);
      point.style.left = `${model.left[place]}%`;
      point.style.bottom = `${model.bottom[place]}%`;
      root.querySelector(".at-reported").hidden = place !== model.reported;
      root.querySelector(".elsewhere").hidden = place === model.reported;
    }

    function start() {
      const model = models[choice.selectedIndex];
      range.max = model.left.length - 1;
      range.value = model.reported ?? Math.floor(range.max / 2);
      reset.hidden = model.reported === null;
      show();
    }

    range.addEventListener("input", show);
    choice.addEventListener("change", start);
    reset.addEventListener("click", start);
    choice.selectedIndex = first;
    start();
    root.hidden = false;
  }

  function matrixViews(choices) {
    const section = choices.closest("section");
    const cells = all("[data-actual]", section).map((cell) => ({ cell, count: cell.firstChild }));
    choices.addEventListener("change", ({ target: { value } }) => {
      for (const { cell, count } of cells) {
        const share = Object.assign(document.createElement("span"), { dir: "ltr", textContent: cell.dataset[value] });
        cell.firstChild.replaceWith(value === "counts" ? count : share);
      }
      section.classList.toggle("shows-shares", value !== "counts");
    });
    choices.hidden = false;
  }

  function sortable(table) {
    const body = table.tBodies[0];
    const headers = [...table.tHead.rows[0].cells];
    const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });

    function sortBy(column) {
      const sign = headers[column].ariaSort === "ascending" ? -1 : 1;
      for (const header of headers) header.removeAttribute("aria-sort");
      headers[column].ariaSort = sign > 0 ? "ascending" : "descending";
      const isNumeric = [...body.rows].some((row) => "order" in row.cells[column].dataset);
      body.append(...[...body.rows].sort((firstRow, secondRow) => {
        const [a, b] = [firstRow.cells[column], secondRow.cells[column]];
        if (!isNumeric) return sign * collator.compare(a.textContent, b.textContent);
        // Undefined values stay last in either direction.
        return ("order" in b.dataset) - ("order" in a.dataset) || sign * (a.dataset.order - b.dataset.order) || 0;
      }));
    }

    headers.forEach((header, column) => {
      if (header.tagName !== "TH" || header.classList.contains("axis")) return;
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.append(...[...header.childNodes].filter((node) => node.className !== "below"));
      button.addEventListener("click", () => sortBy(column));
      header.prepend(button);
    });

    if (body.rows.length > 5) {
      const filter = document.getElementById("table-filter").content.firstChild.cloneNode();
      const names = (row) => all(".words", row).map((cell) => cell.textContent).join(" ").toLowerCase();
      filter.addEventListener("input", () => {
        for (const row of body.rows) row.hidden = !names(row).includes(filter.value.trim().toLowerCase());
      });
      table.parentElement.before(filter);
    }
  }

  function followReader(links) {
    const mark = () => {
      const reached = links.filter((link) => document.querySelector(link.hash).getBoundingClientRect().top < innerHeight / 3);
      const current = reached.at(-1) ?? links[0];
      if (current.ariaCurrent) return;
      for (const link of links) link.removeAttribute("aria-current");
      current.ariaCurrent = "location";
      const bar = current.closest("ol");
      bar.scrollBy(current.getBoundingClientRect().left - bar.getBoundingClientRect().left - bar.clientWidth / 3, 0);
    };
    addEventListener("scroll", mark, { passive: true });
    mark();
  }

  // A table that scrolls sideways must be within the keyboard's reach.
  function focusScrollers() {
    for (const box of all(".scroll")) {
      if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
      else box.removeAttribute("tabindex");
    }
  }

  all("#slider").forEach(thresholdSlider);
  all("#matrix-view").forEach(matrixViews);
  all("table.sortable").forEach(sortable);
  followReader(all("nav a"));
  addEventListener("resize", focusScrollers);
  focusScrollers();
})();
