// Picks a list out of the data that exhibits/case_data.py wrote. exhibits/case_lists.py describes the keys.
function caseLists({ models, named, cases, answers, hasLabels, notes, fileNote }, sentences) {
  const local = new Intl.NumberFormat(document.documentElement.lang).format;
  const truthOf = ([place]) => cases[place][2];
  const byTruth = [];

  function ofModel(place, truth, answer) {
    const model = models[place];
    model.runs ??= inRuns(model.entries, 4);
    byTruth[place] ??= model.runs.reduce((rows, entry) => ((rows[truthOf(entry)] ??= []).push(entry), rows), []);
    const slots = { model: model.name, truth: answers[truth], answer: answers[answer] };
    const own = truth === undefined ? model.runs : byTruth[place][truth] ?? [];
    if (answer === undefined) {
      const total = model.missed && (truth === undefined ? model.missed.reduce((sum, each) => sum + each) : model.missed[truth]);
      const entries = own.filter((entry) => entry[1] !== truthOf(entry));
      return { title: filled(sentences[truth === undefined ? "errors" : "missed"], slots), entries, total, model: place, kind: "mixed" };
    }
    // A label's table counts a missing answer with the wrong ones.
    const entries = own.filter(([, given]) => hasLabels && answer !== truth ? given !== truth : given === answer);
    return { title: filled(sentences.cell, slots), entries, total: entries[0]?.[3], model: place, kind: answer === truth ? "correct" : "error" };
  }

  function listOf(key) {
    if (key in named) return { ...named[key], entries: inRuns(named[key].entries, 4), hasBaseline: true };
    return /^\d/.test(key) ? ofModel(...key.split(",").map(Number)) : { entries: [] };
  }

  function described({ entries, total, model, kind }) {
    const isWhole = entries.length === total;
    const size = isWhole ? "all" : total === null ? "perhapsSome" : "some";
    const said = [filled(sentences[size], { shown: local(entries.length), total: local(total) })];
    const isMixed = kind === "mixed" || kind === "finding";
    if (isMixed && !isWhole) said.push(sentences.mixed);
    if (kind === "suspect_label") said.push(sentences.doubtful);
    else if (!models[model].isRanked) said.push(isWhole || isMixed ? "" : sentences.unranked);
    else if (entries.length > 1 || !isWhole) said.push(sentences[kind === "correct" ? "leastSure" : "surest"]);
    if (!isWhole && kind !== "correct" && kind !== "suspect_label") said.push(fileNote);
    return [...said, ...notes].filter(Boolean).join(" ");
  }

  // The key of the same list for each model.
  const alike = (key) => models.map((_, place) => key.replace(/^\d+/, place).replace(/^((?:broken|fixed),.*,)\d+$/, `$1${place}`));
  return { listOf, described, alike, has: (key) => listOf(key).entries.length > 0 };
}
