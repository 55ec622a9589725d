function caseDialog(dialog) {
  const CARDS_AT_A_TIME = 60;
  const [data, sentences] = [dialog.querySelector("script").textContent, dialog.dataset.sentences].map((text) => JSON.parse(text));
  const { listOf, described, alike, has } = caseLists(data, sentences);
  const [heading, note, choice, status, list] = ["h3", ".note", "select", "[role=status]", "ol"].map((part) => dialog.querySelector(part));
  let shown;

  // A column that a case's list does not show is 0, or absent.
  function fieldsOf([place, answer, confidence, baseline]) {
    const [name, picture, truth, ...values] = data.cases[place];
    const facts = [data.answers[truth], data.answers[answer], shown.hasBaseline && data.answers[baseline], data.confidences[confidence]];
    return { name, picture: data.pictures[picture], facts: facts.map((fact) => fact || ""), values };
  }

  function card(entry) {
    const { name, picture, facts, values } = fieldsOf(entry);
    const [item, text, title, fields] = ["li", "div", "b", "dl"].map((tag) => make(tag));
    const add = (term, value, className) => {
      const [line, definition] = [make("div", { className }), make("dd")];
      definition.append(make("bdi", { textContent: value }));
      line.append(make("dt", { textContent: term }), definition);
      fields.append(line);
    };
    facts.forEach((fact, place) => fact && add(sentences.facts[place], fact, ""));
    values.forEach((value, place) => value !== 0 && add(data.columns[place], value || "–", value.length > 30 ? "long" : ""));
    title.append(make("bdi", { textContent: name }));
    text.append(title, fields);
    item.append(...(picture ? [make("img", { src: picture, alt: sentences.picture })] : []), text);
    return item;
  }

  const drawMore = () => list.append(...shown.entries.slice(list.children.length, list.children.length + CARDS_AT_A_TIME).map(card));

  function open(key) {
    shown = listOf(key);
    const keys = alike(key);
    const options = keys.flatMap((each, place) => has(each) ? [new Option(data.models[place].name, each, false, each === key)] : []);
    choice.replaceChildren(...options);
    choice.parentElement.hidden = options.length < 2 || keys[0] === keys[1];
    heading.textContent = shown.title;
    note.textContent = described(shown);
    status.textContent = "";
    list.replaceChildren();
    drawMore();
    if (!dialog.open) dialog.showModal();
    list.scrollTop = dialog.scrollTop = 0;
  }

  // The whole list, without the columns that are empty throughout. A spreadsheet reads only Latin digits.
  function table() {
    const header = [sentences.case, ...sentences.facts, ...data.columns];
    const rows = shown.entries.map(fieldsOf).map(({ name, facts: [truth, answer, baseline, confidence], values }) => (
      [name, truth, answer, baseline, folded(confidence).replace("٪", "%"), ...values]
    ));
    const used = [...header.keys()].filter((column) => rows.some((row) => row[column]));
    return [header, ...rows].map((row) => used.map((column) => row[column] || ""));
  }

  // A click anywhere in a table's cell, or in a slice's row, presses the link there if there is only one.
  function buttonAt(target) {
    const only = (box, path) => box && all(".opener", box).length === 1 && box.querySelector(`:scope > ${path}`);
    return target.closest(".opener") || only(target.closest("td, th"), ".opener") || only(target.closest("#slices tr"), "* > .opener");
  }

  function asOpener(label, key) {
    const button = make("button", { type: "button", className: "opener", value: key });
    button.setAttribute("aria-haspopup", "dialog");
    label.replaceWith(button);
    button.append(label);
    return button;
  }

  document.addEventListener("click", ({ target }) => {
    if (target === dialog) return dialog.close();
    const button = buttonAt(target);
    if (!button || (!target.closest(".opener") && getSelection().toString())) return;
    button.focus();
    open(button.value);
  });
  const onPress = (name, action) => dialog.querySelector(`[name=${name}]`).addEventListener("click", action);
  onPress("close", () => dialog.close());
  onPress("save", () => saveAsCsv(table(), shown.title));
  onPress("copy", ({ target }) => { status.textContent = sentences[copyAsTable(table(), target) ? "copied" : "notCopied"]; });
  choice.addEventListener("change", () => open(choice.value));
  list.addEventListener("scroll", () => list.scrollTop + 3 * list.clientHeight > list.scrollHeight && drawMore(), { passive: true });

  function addLink(sentence, key) {
    if (!key || !sentence) return;
    const link = make("span", { className: "when-cases-open" });
    link.append(" ", asOpener(make("span", { textContent: sentences.link }), key));
    sentence.append(link);
  }

  for (const hint of all(".when-cases-open")) hint.hidden = false;
  for (const label of all("[data-cases]")) asOpener(label, label.dataset.cases);
  for (const item of all("[data-finding]")) addLink(item, data.findings[item.dataset.finding]);
  addLink(document.querySelector(".verdict > :last-child"), data.headline);
  linked = (label, key) => has(key) ? asOpener(label, key) : label;
}

all("#cases").forEach(caseDialog);
