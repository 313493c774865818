"use strict";

// Controls that need this script stay hidden without it.
for (const control of document.querySelectorAll("[data-scripted]")) control.hidden = false;

// A [data-filter] shows those of its [data-item]s that hold every word in its
// search box and whose value is among its pressed [data-choose] buttons. An item
// inside another also goes by the words of the outer one, and keeps it shown.
// Words that are [data-unsearched] do not count.
for (const scope of document.querySelectorAll("[data-filter]")) {
  const box = scope.querySelector("input[type=search]");
  if (!box) continue;
  const choices = [...scope.querySelectorAll("[data-choose]")];
  const pressed = choice => choice.getAttribute("aria-pressed") === "true";
  const ownText = node => node.nodeType === Node.TEXT_NODE ? node.data
    : [...node.childNodes].filter(child => !child.matches?.("[data-item], [data-unsearched]")).map(ownText).join(" ");
  let items;
  const index = () => [...scope.querySelectorAll("[data-item]")].map(element => {
    const outer = element.parentElement.closest("[data-item]");
    const text = `${ownText(element)} ${outer ? ownText(outer) : ""}`.replace(/\s+/g, " ").toLowerCase();
    return { element, outer, text, value: (outer ?? element).dataset.item };
  });
  // A number matches only whole, so that message 6 is not found in every time.
  const matcher = word => {
    if (!/^\d+$/.test(word)) return text => text.includes(word);
    const whole = new RegExp(`(^|[ #])${word}(?![.,]?\\d)`);
    return text => whole.test(text);
  };
  const apply = () => {
    items ??= index();
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
    const chosen = choices.filter(pressed).map(choice => choice.dataset.choose);
    for (const { element, outer, text, value } of items) {
      element.hidden = !words.every(isIn => isIn(text)) || (chosen.length > 0 && !chosen.includes(value));
      if (outer && !element.hidden) outer.hidden = false;
    }
    scope.querySelector("[data-nothing]").hidden = items.some(item => !item.element.hidden);
  };
  box.addEventListener("input", apply);
  // A link to an item that is filtered out clears the filter.
  document.addEventListener("click", event => {
    const target = document.getElementById(event.target.closest("a")?.hash.slice(1));
    if (!target?.hidden || !scope.contains(target)) return;
    box.value = "";
    for (const choice of choices) choice.setAttribute("aria-pressed", "false");
    apply();
  });
  for (const choice of choices) {
    choice.addEventListener("click", () => {
      choice.setAttribute("aria-pressed", String(!pressed(choice)));
      apply();
    });
  }
}
