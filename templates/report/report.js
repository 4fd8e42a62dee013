"use strict";
// Every page can be read without this script. Text from logs is only ever set with textContent.
const flakewarden = (() => {
  const PAGE = 100;
  const PLATFORMS_SHOWN = 3;
  const root = document.documentElement;
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const words = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

  // A browser may deny storage to a page opened from a file.
  function stored(action) {
    try {
      return action(localStorage);
    } catch {
      return null;
    }
  }

  function setUpTheme() {
    const button = document.getElementById("theme");
    button.hidden = false;
    button.addEventListener("click", () => {
      const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
      root.dataset.theme = chosen;
      // Switching back to the system's own theme means following it again.
      stored((storage) => storage.setItem("flakewarden-theme", chosen === system ? "" : chosen));
    });
  }

  function setUpFinder(input) {
    const rows = all("tbody tr", document.getElementById(input.dataset.filters));
    input.hidden = rows.length < 10;
    input.addEventListener("input", () => {
      const wanted = words(input.value);
      for (const row of rows) row.hidden = !wanted.every((word) => row.textContent.toLowerCase().includes(word));
    });
  }

  // A static report whose workflow has stopped would else look fresh for ever.
  function showAge(element) {
    const days = Math.floor((Date.now() - Date.parse(element.dataset.since)) / 86400000);
    if (days >= 3) element.textContent = `, ${days.toLocaleString("en")} days ago`;
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const search = document.querySelector("input[type=search]:not([hidden])");
    if (event.key === "/" && search && !event.target.matches("input, select")) {
      event.preventDefault();
      search.select();
      search.focus();
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && event.target.matches("#filters input, #tests a.test")) {
      event.preventDefault();
      const stops = [search, ...all("#tests a.test")];
      stops[stops.indexOf(event.target) + step]?.focus();
    }
  }

  // One entry for each test: its rows that match, the first in the chosen order leading.
  function select(rows, { q, verdict, platform, sort }) {
    const wanted = words(q);
    const hasVerdict = (row) => (verdict ? verdict === "any" || row.state === verdict : row.state !== "stable");
    const found = rows.filter(
      (row) => hasVerdict(row) && (!platform || row.platform === platform) && wanted.every((word) => row.text.includes(word)),
    );
    if (sort) {
      const sign = sort.startsWith("-") ? -1 : 1;
      const key = sort.replace(/^-/, "");
      const field = key === "name" ? "text" : key;
      found.sort((a, b) => sign * ((a[field] > b[field]) - (a[field] < b[field])));
    }
    const tests = new Map();
    for (const row of found) {
      if (!tests.has(row.page)) tests.set(row.page, []);
      tests.get(row.page).push(row);
    }
    return [...tests.values()];
  }

  function span(textContent, className = "", title = "") {
    return Object.assign(document.createElement("span"), { textContent, className, title });
  }

  function drawRow(rows) {
    const [row] = rows;
    const tr = document.getElementById("row").content.firstElementChild.cloneNode(true);
    const set = (selector, properties) => Object.assign(tr.querySelector(selector), properties);
    set(".badge", { textContent: row.state, className: `badge ${row.state}` });
    set(".test", { href: `tests/${row.page}.html` });
    set(".test span", { textContent: row.holder });
    set(".test b", { textContent: row.name });
    set(".new", { hidden: !row.new });
    set(".held", { hidden: !row.held });
    set(".hint", { textContent: row.hint, hidden: !row.hint }).classList.toggle("bug", row.bug);
    set(".message", { textContent: row.message, title: row.message });
    set(".rate b", { textContent: row.percent });
    set(".rate small", { textContent: row.counts });
    set(".last small", { textContent: row.last });
    tr.querySelector(".spark").setAttribute("class", `spark ${row.state}`);
    tr.querySelector(".spark path").setAttribute("d", row.spark);
    const shown = rows.slice(0, PLATFORMS_SHOWN);
    const platforms = shown.map(({ platform, state, counts }) => span(platform, `key ${state}`, `${state}, ${counts}`));
    if (rows.length > shown.length) platforms.push(span(`+${rows.length - shown.length} more`));
    tr.querySelector(".platforms").replaceChildren(...platforms);
    return tr;
  }

  function unpack({ fields, values, rows }, quarantined) {
    const held = new Set(quarantined);
    return rows.map((positions, number) => {
      const row = {};
      fields.forEach((field, index) => (row[field] = values[positions[index]]));
      row.held = held.has(number);
      const tags = `${row.hint} ${row.held ? "quarantined" : ""} ${row.new ? "new" : ""}`;
      row.text = `${row.holder}${row.name} ${row.platform} ${row.message} ${tags}`.toLowerCase();
      return row;
    });
  }

  // The list of tests. Its filters live in the address, so that a view can be sent to someone, and Back returns to it.
  function list(packed, quarantined) {
    const rows = unpack(packed, quarantined);
    const [form, table, more, count, nothing] = ["filters", "tests", "more", "count", "nothing"].map((id) => document.getElementById(id));
    const body = table.tBodies[0];
    let found = [];

    function extend(upTo) {
      body.append(...found.slice(body.rows.length, upTo).map(drawRow));
      more.hidden = body.rows.length === found.length;
      const total = `${found.length.toLocaleString("en")} test${found.length === 1 ? "" : "s"}`;
      count.textContent = more.hidden ? total : `${body.rows.length.toLocaleString("en")} of ${total}`;
    }

    function draw(upTo = PAGE) {
      const view = Object.fromEntries(new FormData(form));
      found = select(rows, view);
      body.replaceChildren();
      extend(upTo);
      table.hidden = !found.length;
      nothing.hidden = !table.hidden;
      for (const tile of all("[data-verdict]")) tile.ariaCurrent = tile.dataset.verdict === view.verdict ? "true" : null;
      for (const th of all("[data-sort]")) {
        const sorted = view.sort && th.dataset.sort.replace("-", "") === view.sort.replace("-", "");
        const direction = view.sort.startsWith("-") ? "descending" : "ascending";
        th.ariaSort = sorted ? direction : null;
      }
    }

    function readAddress() {
      const given = new URLSearchParams(location.hash.slice(1));
      for (const control of form.elements) {
        control.value = given.get(control.name) ?? "";
        if (control.selectedIndex < 0) control.selectedIndex = 0;
      }
      draw(history.state?.shown);
    }

    function change(name, value) {
      form.elements[name].value = value;
      draw();
      const chosen = [...new FormData(form)].filter(([, text]) => text);
      history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
    }

    form.addEventListener("input", ({ target }) => change(target.name, target.value));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.elements.q.addEventListener("keydown", (event) => {
      if (event.key === "Enter") body.querySelector("a")?.click();
    });
    for (const tile of all("[data-verdict]")) {
      tile.addEventListener("click", (event) => {
        event.preventDefault();
        change("verdict", tile.ariaCurrent ? "" : tile.dataset.verdict);
      });
    }
    for (const th of all("[data-sort]")) {
      const first = th.dataset.sort;
      const reversed = first && (first.startsWith("-") ? first.slice(1) : `-${first}`);
      const button = Object.assign(document.createElement("button"), { type: "button", textContent: th.textContent });
      button.addEventListener("click", () => change("sort", form.elements.sort.value === first ? reversed : first));
      th.replaceChildren(button);
    }
    more.addEventListener("click", () => {
      const next = body.rows.length;
      extend(next + 2 * PAGE);
      history.replaceState({ shown: body.rows.length }, "");
      body.rows[next].querySelector("a").focus();
    });
    addEventListener("hashchange", () => {
      if (location.hash !== "#main") readAddress(); // that is the link which skips to the content
    });
    form.hidden = false;
    readAddress();
  }

  root.dataset.theme = stored((storage) => storage.getItem("flakewarden-theme")) ?? "";
  addEventListener("keydown", onKey);
  addEventListener("DOMContentLoaded", () => {
    setUpTheme();
    all("[data-since]").forEach(showAge);
    all("[data-filters]").forEach(setUpFinder);
  });
  return { list };
})();
