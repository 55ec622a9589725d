"use strict";
(() => {
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const filled = (sentence, slots) => sentence.replace(/\{(\w+)\}/g, (_, slot) => slots[slot]);
const inRuns = (flat, size) => Array.from({ length: flat.length / size }, (_, run) => flat.slice(run * size, (run + 1) * size));

// Without case or accents, with one form of each Persian letter, and with Latin digits.
const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/[\p{M}\p{Cf}]/gu, "")
  .replace(/[٠-٩۰-۹]/g, (digit) => digit.charCodeAt(0) % 16).replaceAll("٫", ".").replaceAll("ي", "ی").replaceAll("ك", "ک");

function matcher(query) {
  const wanted = folded(query).split(/\s+/);
  return (text) => wanted.every((word) => folded(text).includes(word));
}

{% include "scripts/navigation.js" %}
{% include "scripts/tables.js" %}
{% include "scripts/slider.js" %}
{% include "scripts/matrices.js" %}
// Makes a label open the list of cases with this key, if the report holds any.
let linked = (label) => label;
{% if results.examples %}
{% include "scripts/case_lists.js" %}
{% include "scripts/spreadsheet.js" %}
{% include "scripts/cases.js" %}
{% endif %}
{% if results.task != "multilabel" %}
{% include "scripts/class_lookup.js" %}
{% endif %}
})();
