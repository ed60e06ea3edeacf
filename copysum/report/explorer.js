"use strict";
// The sample explorer. It reads what samples.py writes, and puts a user's text into the page only as text nodes.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function explore(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const [first, second, order, picked, previous, next, summaries, text] =
    ["first", "second", "order", "article", "previous", "next", "summaries", "text"].map(name => root.querySelector(`.${name}`));
  const lead = article => article.scores[first.value] - article.scores[second.value];
  const sortKeys = { drawn: () => 0, apart: article => Math.abs(lead(article)), ahead: lead };

  function showSource(article, [start, end]) {
    const letters = Array.from(article.text); // Python counts whole characters, and JavaScript their halves
    const mark = element("mark", "", letters.slice(start, end).join(""));
    text.replaceChildren(letters.slice(0, start).join(""), mark, letters.slice(end).join(""));
    text.scrollTop = mark.offsetTop - text.clientHeight / 3;
  }

  function marked(article, [words, kinds, source]) {
    const span = element("span", source ? `copied ${kinds}` : kinds, words.trimEnd());
    if (source) {
      Object.assign(span, { role: "button", tabIndex: 0, onclick: () => showSource(article, source) });
      span.onkeydown = event => event.key === "Enter" && span.click();
    }
    return [span, words.slice(words.trimEnd().length)];
  }

  function card(article, className, name, note, sentences) {
    const lines = sentences.map(([parts, spliced]) => {
      const line = element("p", spliced ? "spliced" : "", ...parts.flatMap(part => marked(article, part)));
      return Object.assign(line, { dir: "auto", lang: text.lang });
    });
    const heading = element("h3", "", name, " ", element("span", "note", note));
    return element("div", className, heading, ...(lines.length ? lines : [element("p", "unknown", "blank")]));
  }

  function show() {
    const article = data.articles[picked.value];
    const chosen = [Number(first.value), Number(second.value)];
    const references = article.references.map((sentences, place) =>
      card(article, place ? "" : "reference", place ? `Reference ${place + 1}` : "Reference", place ? "" : article.id, sentences));
    const systems = [...new Set([...chosen, ...data.systems.keys()])].map(place => {
      const score = `${data.measure} ${article.scores[place].toFixed(1)}`;
      return card(article, chosen.includes(place) ? "chosen" : "", data.systems[place], score, article.summaries[place]);
    });
    summaries.replaceChildren(...references, ...systems);
    text.textContent = article.text;
    text.scrollTop = 0;
    previous.disabled = picked.selectedIndex === 0;
    next.disabled = picked.selectedIndex === picked.length - 1;
  }

  function sort() {
    const key = place => sortKeys[order.value](data.articles[place]);
    const kept = order.value === "drawn" && picked.value;
    picked.replaceChildren(...[...data.articles.keys()].sort((a, b) => key(b) - key(a)).map(place => {
      const article = data.articles[place];
      const title = article.references[0].flatMap(([parts]) => parts.map(([words]) => words)).join("");
      const gap = first.value === second.value ? "" : `${lead(article) > 0 ? "+" : ""}${lead(article).toFixed(1)}: `;
      return new Option(gap + title.slice(0, 90), place);
    }));
    if (kept) picked.value = kept;
    show();
  }

  for (const [select, place] of [[first, data.chosen[0]], [second, data.chosen.at(-1)]]) {
    select.append(...data.systems.map((name, value) => new Option(name, value)));
    select.value = place;
  }
  text.lang = root.dataset.language;
  first.onchange = second.onchange = order.onchange = sort;
  picked.onchange = show;
  previous.onclick = () => { picked.selectedIndex -= 1; show(); };
  next.onclick = () => { picked.selectedIndex += 1; show(); };
  sort();
}

document.querySelectorAll(".explorer").forEach(explore);
