"use strict";
// What every page shares. Each can be read without this script. Text from logs is only ever set with textContent.
const flakewarden = (() => {
  const STALE_DAYS = 3;
  const root = document.documentElement;
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const words = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);
  const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const isShown = (element) => element.checkVisibility();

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

  // Following the link would replace the filters in the address.
  function setUpSkipLink() {
    document.querySelector(".skip").addEventListener("click", (event) => {
      event.preventDefault();
      document.getElementById("main").focus();
    });
  }

  // A static report whose workflow has stopped would else look fresh for ever.
  function showAge(notice) {
    const days = Math.floor((Date.now() - Date.parse(notice.dataset.since)) / 86400000);
    if (days < STALE_DAYS) return;
    notice.querySelector(".age").textContent = counted(days, "day");
    notice.hidden = false;
  }

  // A log that lies beside the report on disk is not published with it.
  function unlinkLocalLogs() {
    if (location.protocol === "file:") return;
    for (const link of all("a[data-local]")) link.removeAttribute("href");
  }

  // What is kept with this entry of the browser's history, for Back and reload.
  function remember(values) {
    history.replaceState({ ...history.state, ...values }, "");
  }

  function rememberPlace(focused) {
    const folds = all("main details").map((details) => details.open);
    remember({ folds, focus: all("main a").indexOf(focused) });
  }

  function keepPlace() {
    const { folds = [], focus = -1 } = history.state ?? {};
    all("main details").forEach((details, position) => (details.open = folds[position] ?? details.open));
    all("main a")[focus]?.focus();
    addEventListener("click", ({ target }) => {
      const link = target.closest("main a");
      if (link) rememberPlace(link);
      else if (target.closest("summary")) setTimeout(rememberPlace); // once it has unfolded
    });
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const search = all("input[type=search]").find(isShown);
    if (event.key === "/" && search && !event.target.matches("input, select")) {
      event.preventDefault();
      search.select();
      search.focus();
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const rows = all(".rows tbody tr, .ranked > li").map((row) => row.querySelector("a[href], button"));
    const stops = [search, ...rows].filter((stop) => stop && isShown(stop));
    const next = stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
    if (next) {
      event.preventDefault();
      next.focus();
    }
  }

  function opposite(order) {
    return order.startsWith("-") ? order.slice(1) : `-${order}`;
  }

  // Makes a button of each heading that has an order. A second press turns the order round.
  function setUpSorting(headings, control, choose) {
    for (const heading of headings) {
      const order = heading.dataset.sort;
      const button = Object.assign(document.createElement("button"), { type: "button", textContent: heading.textContent });
      button.addEventListener("click", () => choose(order && control.value === order ? opposite(order) : order));
      heading.replaceChildren(button);
    }
  }

  function markSorting(headings, order) {
    for (const heading of headings) {
      const isSorted = order && [order, opposite(order)].includes(heading.dataset.sort);
      const direction = order.startsWith("-") ? "descending" : "ascending";
      heading.ariaSort = isSorted ? direction : null;
    }
  }

  // Keeps a form's filters in the address, so that a view can be sent to someone, and Back returns to it.
  // `draw` is given their values after each change. The function that is returned sets some of them.
  function filters(form, list, draw) {
    const controls = [...form.elements].filter((control) => control.name);
    const headings = all("th[data-sort]", list);
    const unknown = form.querySelector(".unknown");

    function redraw() {
      draw(Object.fromEntries(controls.map((control) => [control.name, control.value])));
      markSorting(headings, form.elements.sort?.value ?? "");
    }

    function readAddress() {
      const given = new URLSearchParams(location.hash.slice(1));
      const complaints = [];
      for (const control of controls) {
        const value = given.get(control.name) ?? "";
        control.value = value;
        if (control.selectedIndex < 0) {
          control.selectedIndex = 0;
          complaints.push(`This report has no ${control.ariaLabel.toLowerCase()} “${value}”, so that filter is off.`);
        }
      }
      unknown.textContent = complaints.join(" ");
      redraw();
    }

    function change(values) {
      for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
      const chosen = controls.filter((control) => control.value).map((control) => [control.name, control.value]);
      history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
      unknown.textContent = "";
      redraw();
    }

    form.addEventListener("input", () => change({}));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      all("tbody a[href], tbody button", list).find(isShown)?.click();
    });
    addEventListener("hashchange", readAddress);
    setUpSorting(headings, form.elements.sort, (sort) => change({ sort }));
    form.hidden = false;
    readAddress();
    return change;
  }

  // Filters and sorts rows that are in the page. A row has a `data-` attribute for each menu and for each order.
  function setUpFinder(form) {
    const list = document.getElementById(form.dataset.filters);
    const rows = all("tbody tr", list);
    const groups = all(".group", list);
    const count = form.querySelector(".count");
    const textOf = (row) => `${row.closest("details")?.querySelector("summary").textContent ?? ""} ${row.textContent} ${row.dataset.text ?? ""}`;
    const texts = new Map(rows.map((row) => [row, textOf(row).toLowerCase()]));
    let lastOrder = "";

    function has(row, name, value) {
      return !value || (row.dataset[name] ?? "").split("\n").includes(value);
    }

    function sortRows(order) {
      const sign = order.startsWith("-") ? -1 : 1;
      const key = order.replace(/^-/, "");
      const compare = new Intl.Collator("en", { numeric: true }).compare;
      const sorted = key ? rows.toSorted((a, b) => sign * compare(a.dataset[key], b.dataset[key])) : rows;
      for (const row of sorted) row.parentElement.append(row);
      lastOrder = order;
    }

    filters(form, list, ({ q, sort = "", ...menus }) => {
      const wanted = words(q);
      for (const row of rows) {
        const fitsMenus = Object.entries(menus).every(([name, value]) => has(row, name, value));
        row.hidden = !(fitsMenus && wanted.every((word) => texts.get(row).includes(word)));
      }
      for (const group of groups) {
        const own = all("tbody tr", group);
        const fitting = own.filter((row) => !row.hidden).length;
        group.hidden = !fitting;
        const label = group.querySelector(".matching");
        if (label) label.textContent = fitting === own.length ? "" : `Showing ${fitting.toLocaleString("en")} of ${counted(own.length, "row")}. In all: `;
        if (wanted.length) group.open = true;
      }
      if (sort !== lastOrder) sortRows(sort);
      const shown = rows.filter((row) => !row.hidden).length;
      count.textContent = shown === rows.length ? "" : `${shown.toLocaleString("en")} of ${counted(rows.length, "row")}`;
    });
  }

  // The front page has no filters of its own: a search there, or a filter in its address, is for the list of tests.
  function setUpSearch(form) {
    if (location.hash.includes("=")) location.replace(`tests.html${location.hash}`);
    form.hidden = false;
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      location.href = `tests.html#${new URLSearchParams(new FormData(form))}`;
    });
  }

  root.dataset.theme = stored((storage) => storage.getItem("flakewarden-theme")) ?? "";
  addEventListener("keydown", onKey);
  addEventListener("DOMContentLoaded", () => {
    setUpTheme();
    setUpSkipLink();
    unlinkLocalLogs();
    all(".notice[data-since]").forEach(showAge);
    all("[data-filters]").forEach(setUpFinder);
    all("#search").forEach(setUpSearch);
    keepPlace();
  });
  return { all, words, counted, filters, remember };
})();
