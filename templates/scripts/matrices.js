function matrixViews(choices) {
  const section = choices.closest("section");
  const cells = all("[data-actual]", section).map((cell) => {
    const value = cell.querySelector(".value");
    return { cell, value, count: [...value.childNodes], shade: cell.className };
  });
  choices.addEventListener("change", ({ target: { value: view } }) => {
    for (const { cell, value, count, shade } of cells) {
      value.replaceChildren(...(view === "counts" ? count : [make("span", { dir: "ltr", textContent: cell.dataset[view] })]));
      cell.className = view === "predicted" ? cell.dataset.predictedShade : shade;
    }
    for (const sentence of all("[data-views]", section)) sentence.hidden = !sentence.dataset.views.includes(view);
    section.classList.toggle("shows-shares", view !== "counts");
    all(".scroll", section).forEach(fitToScreen);
  });
  choices.hidden = false;
}

all("#matrix-view").forEach(matrixViews);
