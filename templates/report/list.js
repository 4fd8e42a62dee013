"use strict";
// Draws the list of tests from tests.js, which `bot/report/list_rows.py` describes.
flakewarden.list = (data, quarantined) => {
  const { all, words, counted, filters, remember } = flakewarden;
  const PAGE = 100;
  const PLATFORMS_SHOWN = 3;
  const OPEN = ["broken", "flaky", "suspect"];
  const STATES = [...OPEN, "fixed", "stable"];
  const [form, table, more, count, nothing, scope] = ["filters", "tests", "more", "count", "nothing", "scope"].map((id) => document.getElementById(id));
  const body = table.tBodies[0];

  const record = (fields, values) => Object.fromEntries(fields.map((field, position) => [field, values[position]]));
  const results = data.results.map((values) => {
    const result = record(data.result_fields, values.map((position) => data.values[position]));
    return { ...result, text: `${result.message} ${result.hint} ${result.idle ? "no longer run" : ""}`.toLowerCase(), severity: STATES.indexOf(result.state) };
  });
  // Tests that fare alike on every platform share one list of verdicts.
  const verdictLists = data.verdicts.map((numbers) => {
    const verdicts = [];
    for (let at = 0; at < numbers.length; at += 2) verdicts.push({ platform: data.platforms[numbers[at]], result: results[numbers[at + 1]] });
    return verdicts;
  });
  const functions = data.functions.map(([id, holder, name]) => ({ id, holder, name }));
  const tests = data.tests.map((values) => {
    const test = record(data.test_fields, values);
    test.function = functions[test.function];
    test.verdicts = verdictLists[test.verdicts];
    test.held = quarantined[test.page] ?? [];
    test.text = `${test.id} ${test.function.holder}${test.function.name} ${test.new ? "new" : ""}`.toLowerCase();
    return test;
  });

  let groups = []; // for each function, those of its cases that the filters let through
  let lines = []; // the rows that there are to draw: each function, and the cases of those that are unfolded
  let unfolded = new Set();

  // Choosing

  // Returns each test with those of its verdicts that fit the filters, whatever their state.
  function search(view) {
    const wanted = words(view.q);
    const found = [];
    for (const test of tests) {
      if (view.function && test.function.id !== view.function) continue;
      const missing = wanted.filter((word) => !test.text.includes(word));
      const verdicts = test.verdicts.filter(({ platform, result }) => {
        if (view.platform && platform !== view.platform) return false;
        if (view.incident && result.incident !== view.incident) return false;
        if (!missing.length) return true;
        const text = `${platform.toLowerCase()} ${result.text} ${test.held.includes(platform) ? "quarantined" : ""}`;
        return missing.every((word) => text.includes(word));
      });
      if (verdicts.length) found.push({ test, verdicts });
    }
    return found;
  }

  function statesFor(view) {
    if (view.verdict === "any") return STATES;
    if (view.verdict) return [view.verdict];
    return view.incident ? STATES : OPEN; // an incident that is over has its tests too
  }

  // Returns the cases that have one of the states, grouped by function. In each list the first in the order leads.
  function arrange(found, states, order) {
    const sign = order.startsWith("-") ? -1 : 1;
    const key = order.replace(/^-/, "") || "severity";
    const byName = new Intl.Collator("en", { numeric: true }).compare;
    const byResult = (a, b) => {
      const [first, second] = [a.result[key], b.result[key]];
      if (first == null || second == null) return (first == null) - (second == null); // what is unknown comes last
      return sign * (first - second);
    };
    const cases = [];
    for (const { test, verdicts } of found) {
      const chosen = verdicts.filter(({ result }) => states.includes(result.state));
      if (chosen.length) cases.push({ test, verdicts: chosen.sort(byResult) });
    }
    if (key === "name") cases.sort((a, b) => sign * (byName(a.test.function.name, b.test.function.name) || byName(a.test.id, b.test.id)));
    else cases.sort((a, b) => byResult(a.verdicts[0], b.verdicts[0]));
    return [...Map.groupBy(cases, ({ test }) => test.function).values()];
  }

  // Drawing

  function element(tag, textContent, className = "") {
    return Object.assign(document.createElement(tag), { textContent, className });
  }

  // As the `breakable` filter does: a line may break after `/` or `::`, and never between the colons.
  function breakable(text) {
    return text.split(/(::|\/)/).flatMap((piece, position) => (position % 2 ? [element("i", piece), element("wbr", "")] : piece));
  }

  function drawName(cases, isCase) {
    const [{ test }] = cases;
    const isFunction = cases.length > 1;
    const name = element(isFunction ? "button" : "a", "", "test");
    const holder = element("span", "");
    if (!isCase) holder.append(...breakable(test.function.holder));
    name.append(holder);
    if (isFunction) {
      name.append(element("b", test.function.name), " ", element("span", counted(cases.length, "case"), "tag"));
      Object.assign(name, { type: "button", ariaExpanded: unfolded.has(test.function.id) });
      name.addEventListener("click", () => toggle(test.function.id, name.closest("tr").sectionRowIndex));
      return name;
    }
    name.href = `tests/${test.page}.html`;
    if (!isCase) name.append(element("b", test.function.name));
    if (test.parameters) name.append(element("span", `[${test.parameters}]`, "parameters"));
    else if (isCase) name.append(element("b", test.function.name));
    return name;
  }

  function drawPlatforms(cases) {
    const states = new Map();
    for (const { verdicts } of cases) {
      for (const { platform, result } of verdicts) states.set(platform, states.get(platform) ?? result.state);
    }
    const shown = [...states].slice(0, PLATFORMS_SHOWN);
    const keys = shown.map(([platform, state]) => Object.assign(element("span", platform, `key ${state}`), { title: state }));
    if (states.size > shown.length) keys.push(element("span", `+${states.size - shown.length} more`));
    return keys;
  }

  function drawRow({ cases, isCase }) {
    const [{ result }] = cases[0].verdicts;
    const isHeld = ({ test, verdicts }) => verdicts.some(({ platform }) => test.held.includes(platform));
    // The leading case's noise must not cover another's NaN.
    const telling = cases.flatMap(({ verdicts }) => verdicts).find((verdict) => verdict.result.bug)?.result ?? result;
    const isOver = result.state === "fixed";
    const row = document.getElementById("row").content.firstElementChild.cloneNode(true);
    const set = (selector, properties) => Object.assign(row.querySelector(selector), properties);
    row.classList.toggle("case", isCase);
    row.classList.toggle("over", isOver);
    row.querySelector(".wide").prepend(drawName(cases, isCase));
    row.querySelector(".platforms").append(...drawPlatforms(cases));
    set(".badge", { textContent: result.state, className: `badge ${result.state}` });
    set(".new", { hidden: isOver || !cases.every(({ test }) => test.new) });
    set(".idle", { hidden: !cases.every(({ verdicts }) => verdicts.every((verdict) => verdict.result.idle)) });
    set(".held", { hidden: !cases.some(isHeld) });
    set(".hint", { textContent: telling.hint, hidden: isOver || !telling.hint }).classList.toggle("bug", telling.bug);
    set(".message", { textContent: `${isOver ? "It had failed with: " : ""}${telling.message}`, title: telling.message });
    set(".rate b", { textContent: result.percent });
    set(".rate small", { textContent: result.counts });
    set(".last small", { textContent: result.last });
    row.querySelector(".spark").classList.add(result.state);
    row.querySelector(".spark path").setAttribute("d", result.spark);
    return row;
  }

  function extend(upTo) {
    body.append(...lines.slice(body.rows.length, upTo).map(drawRow));
    more.hidden = body.rows.length === lines.length;
    const total = groups.reduce((sum, cases) => sum + cases.length, 0);
    const functionsToo = total > groups.length ? ` in ${counted(groups.length, "function")}` : "";
    const cut = more.hidden ? "" : `; ${body.rows.length.toLocaleString("en")} of ${counted(lines.length, "row")} shown`;
    count.textContent = `${counted(total, "test")}${functionsToo}${cut}`;
  }

  function drawLines(upTo) {
    lines = groups.flatMap((cases) => {
      const isUnfolded = cases.length > 1 && unfolded.has(cases[0].test.function.id);
      const inner = isUnfolded ? cases.map((one) => ({ cases: [one], isCase: true })) : [];
      return [{ cases, isCase: false }, ...inner];
    });
    body.replaceChildren();
    extend(upTo);
  }

  function toggle(id, position) {
    if (!unfolded.delete(id)) unfolded.add(id);
    drawLines(Math.max(body.rows.length, position + PAGE));
    remember({ unfolded: [...unfolded], shown: body.rows.length });
    body.rows[position].querySelector("button").focus();
  }

  function drawTiles(found, chosen) {
    for (const tile of all("[data-verdict]")) {
      const state = tile.dataset.verdict;
      const number = found.filter(({ verdicts }) => verdicts.some(({ result }) => result.state === state)).length;
      tile.querySelector("b").textContent = number.toLocaleString("en");
      tile.classList.toggle("none", !number);
      tile.ariaCurrent = state === chosen ? "true" : null;
    }
  }

  function drawScope(view) {
    const name = functions.find(({ id }) => id === view.function)?.name ?? "a function that this report does not have";
    scope.hidden = !view.incident && !view.function;
    scope.querySelector("span").textContent = view.incident ? `Only the tests of incident ${view.incident}.` : `Only the cases of ${name}.`;
  }

  const change = filters(form, table, (view) => {
    const found = search(view);
    groups = arrange(found, statesFor(view), view.sort);
    const alone = groups.length === 1 ? [groups[0][0].test.function.id] : [];
    unfolded = new Set(history.state?.unfolded ?? alone);
    drawLines(history.state?.shown ?? PAGE);
    drawTiles(found, view.verdict);
    drawScope(view);
    table.hidden = !groups.length;
    nothing.hidden = !table.hidden;
  });

  for (const tile of all("[data-verdict]")) {
    tile.addEventListener("click", (event) => {
      event.preventDefault();
      change({ verdict: tile.ariaCurrent ? "" : tile.dataset.verdict });
    });
  }
  scope.querySelector("button").addEventListener("click", () => {
    change({ incident: "", function: "" });
    form.elements.q.focus();
  });
  more.addEventListener("click", () => {
    const next = body.rows.length;
    extend(next + 2 * PAGE);
    remember({ shown: body.rows.length });
    body.rows[next].querySelector(".test").focus();
  });
};
