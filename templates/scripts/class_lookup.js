// Shows one class's row and column: that under the pointer, or else the last one clicked or searched for.
function classLookup(root) {
  const AT_FIRST = 6;
  const { names, order, span, truthInRows, weakest, first, models, counts } = JSON.parse(root.querySelector("script").textContent);
  const [search, choice, matches, status, body] = ["input", "select", ".matches", "b", "tbody"].map((part) => root.querySelector(part));
  const [picture, caption] = [".picture", "figcaption"].map((part) => root.parentElement.querySelector(part));
  // Each model's picture is on the page already: the first model's here, and the others' below.
  const figures = all(".other-pictures figure").map((figure) => figure.cloneNode(true));
  figures.splice(first, 0, root.parentElement.querySelector("figure").cloneNode(true));
  picture.append(make("div", { className: "row-band" }), make("div", { className: "column-band" }));
  let chosen = weakest;

  const counted = (model, text, ...classes) => linked(make("bdi", { textContent: text }), [model.place, ...classes].join());

  // `side` is 0 for the class's row, and 1 for its column.
  function confusions(model, code, side) {
    const cell = make("td", { className: "words" });
    const items = (model.cells ??= inRuns(model.errors, 3)).filter((each) => each[side] === code);
    const draw = ([truth, answer, count]) => {
      const [item, other] = [make("span", { className: "item" }), side ? truth : answer];
      item.append(counted(model, names[other] ?? root.dataset.others, truth, answer), "\u00a0", make("small", { textContent: `(${counts[count]})` }));
      return [item, " "];
    };
    cell.append(...items.slice(0, AT_FIRST).flatMap(draw));
    if (items.length <= AT_FIRST) return cell;
    const more = make("button", { type: "button", className: "more", textContent: root.dataset.more });
    more.addEventListener("click", () => {
      const rest = items.slice(AT_FIRST).flatMap(draw);
      more.replaceWith(...rest);
      Object.assign(rest[0], { tabIndex: -1 }).focus();
    });
    cell.append(more);
    return cell;
  }

  function show(code) {
    status.replaceChildren(make("bdi", { textContent: names[code] }));
    picture.style.setProperty("--start", `${100 * order.indexOf(code) / span}%`);
    picture.style.setProperty("--size", `${100 / span}%`);
    for (const match of matches.children) match.setAttribute("aria-pressed", +match.value === code);
    // The baseline is the first of the models, and is there to compare with.
    body.replaceChildren(...[...new Set([models[choice.selectedIndex], models[0]])].map((model) => {
      const [row, found, missed] = ["tr", "td", "td"].map((tag) => make(tag));
      found.append(counted(model, counts[model.found[code]], code, code));
      missed.append(counted(model, counts[model.missed[code]], code));
      row.append(make("th", { className: "words", scope: "row", textContent: model.name }), found, missed, confusions(model, code, 0), confusions(model, code, 1));
      return row;
    }));
    fitToScreen(body.closest(".scroll"));
  }

  function classAt({ clientX, clientY }) {
    const box = picture.getBoundingClientRect();
    const share = truthInRows ? (clientY - box.top) / box.height : (clientX - box.left) / box.width;
    return order[Math.floor(share * span)] ?? chosen;
  }

  picture.addEventListener("pointermove", (event) => show(classAt(event)));
  picture.addEventListener("pointerleave", () => show(chosen));
  picture.addEventListener("click", (event) => {
    search.value = "";
    matches.hidden = true;
    show(chosen = classAt(event));
  });
  search.addEventListener("input", () => {
    const [isMatch, typed] = [matcher(search.value), folded(search.value).trim()];
    const found = order.filter((code) => isMatch(names[code])).sort((a, b) => collator.compare(names[a], names[b]));
    if (typed && found.length) chosen = found.find((code) => folded(names[code]) === typed) ?? found[0];
    matches.hidden = !typed || found.length < 2;
    matches.replaceChildren(...(matches.hidden ? [] : found).map((code) => make("button", { type: "button", dir: "auto", value: code, textContent: names[code] })));
    show(chosen);
    if (found.length) return;
    status.textContent = root.dataset.none;
    body.replaceChildren();
  });
  matches.addEventListener("click", ({ target }) => target.value && show(chosen = +target.value));
  choice.addEventListener("change", () => {
    const figure = figures[choice.selectedIndex].cloneNode(true);
    picture.querySelector("img").replaceWith(figure.querySelector("img"));
    caption.replaceChildren(...figure.querySelector("figcaption").childNodes);
    show(chosen);
  });
  choice.append(...models.map((model, place) => new Option(model.name, place, false, place === first)));
  choice.parentElement.hidden = models.length < 2;
  root.hidden = false;
  show(chosen);
}

all("#class-lookup").forEach(classLookup);
