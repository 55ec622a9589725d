function thresholdSlider(root) {
  const { models, first } = JSON.parse(root.querySelector("script").textContent);
  const [choice, range, field, remark, reset] = ["select", "[type=range]", "[type=text]", ".typed", "button"].map((part) => root.querySelector(part));
  const point = make("span", { className: "moving-point" });
  root.querySelector(".picture")?.append(point);

  function show() {
    const model = models[choice.selectedIndex];
    const place = range.valueAsNumber;
    for (const each of all("[data-shows]", root)) each.textContent = model.texts[each.dataset.shows][place];
    field.value = model.texts.threshold[place];
    range.setAttribute("aria-valuetext", field.value);
    remark.hidden = true;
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

  // Counts are known only within the ranges of thresholds that the report holds, and are never guessed.
  function goToTyped() {
    const numberIn = (text) => Number(folded(text).replace(",", ".").replace("−", "-").trim() || NaN);
    const [typed, wanted] = [field.value.trim(), numberIn(field.value)];
    const gaps = models[choice.selectedIndex].ranges.map(([low, high]) => Math.max(low - wanted, wanted - high, 0));
    const gap = Math.min(...gaps);
    if (Number.isFinite(gap)) range.value = gaps.indexOf(gap);
    show();
    const sentence = remark.dataset[!Number.isFinite(gap) ? "noNumber" : gap ? "nearest" : "same"];
    remark.textContent = filled(sentence, { typed: `\u2066${typed}\u2069`, threshold: `\u2066${field.value}\u2069` });
    remark.hidden = !typed || wanted === numberIn(field.value);
  }

  field.addEventListener("change", goToTyped);
  range.addEventListener("input", show);
  choice.addEventListener("change", start);
  reset.addEventListener("click", start);
  choice.selectedIndex = first;
  start();
  root.hidden = false;
}

all("#slider").forEach(thresholdSlider);
