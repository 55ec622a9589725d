function caseDialog(dialog) {
  const { lists, texts, models, answers, columns, cutNote } = JSON.parse(dialog.querySelector("script").textContent);
  const [heading, note, list, template] = ["h3", ".note", "ol", "template"].map((part) => dialog.querySelector(part));

  function titleOf(key) {
    if (lists[key]?.[0]) return texts[lists[key][0]];
    const [model, truth, answer] = key.split(",");
    if (!(model in models)) return "";
    const slots = { model: models[model], truth: answers[truth], answer: answers[answer] };
    return dialog.dataset.cellTitle.replace(/\{(\w+)\}/g, (_, slot) => slots[slot]);
  }

  function card([name, picture, truth, answer, baseline, confidence, ...values]) {
    const item = template.content.firstChild.cloneNode(true);
    item.querySelector("b").append(make("bdi", { textContent: texts[name] }));
    if (picture) item.querySelector("img").src = texts[picture];
    else item.querySelector("img").remove();
    const facts = [answers[truth], answers[answer], answers[baseline], texts[confidence]];
    all("dd", item).forEach((field, place) => facts[place] ? field.append(facts[place]) : field.parentElement.remove());
    values.forEach((value, place) => {
      const line = make("div", { className: "shown" });
      line.append(make("dt", { textContent: columns[place] }), make("dd", { dir: "auto", textContent: texts[value] }));
      if (value) item.querySelector("dl").append(line);
    });
    return item;
  }

  function open(key) {
    const [, said, ...cases] = lists[key] ?? [];
    heading.textContent = titleOf(key);
    note.textContent = said ? `${texts[said]} ${cutNote}` : dialog.dataset.noneKept;
    list.replaceChildren(...cases.map(card));
    list.hidden = !cases.length;
    dialog.showModal();
  }

  // A click anywhere in a cell presses its only button, and elsewhere in a table's row the row's last one.
  function buttonAt(target) {
    const only = (box) => all(".opener", box).length === 1 && box.querySelector(".opener");
    const [cell, row] = [target.closest("td, th"), target.closest(".data tr")];
    return target.closest(".opener") || (cell && only(cell)) || (row && all(":scope > * > .opener", row).at(-1));
  }

  document.addEventListener("click", ({ target }) => {
    if (target === dialog || target.matches("#cases button")) return dialog.close();
    const button = buttonAt(target);
    if (!button || (!target.closest(".opener") && getSelection().toString())) return;
    button.focus();
    open(button.firstChild.dataset.cases);
  });
  for (const hint of all(".when-cases-open")) hint.hidden = false;
  all("[data-cases]").forEach(asOpener);
}

function asOpener(label) {
  const button = make("button", { type: "button", className: "opener", ariaHasPopup: "dialog" });
  label.replaceWith(button);
  button.append(label);
  return button;
}

all("#cases").forEach(caseDialog);
