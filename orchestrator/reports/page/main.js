// Shows what the URL says, and listens to the keyboard.

const VIEWS = ["overview", "tests", "cells"];
const root = document.documentElement;
const search = byId("search");
root.classList.add("has-script");

const results = new Results(...(await Promise.all([unpack("index"), unpack("places")])));
const list = new TestList(results);
const detail = new Detail(results);
let shownView;

function show() {
  const state = chosen();
  const view = VIEWS.includes(state.view) ? state.view : "overview";
  for (const name of VIEWS) byId(name).hidden = name !== view;
  for (const tab of all("nav a")) tab.setAttribute("aria-current", tab.dataset.view === view);
  if (shownView && shownView !== view) scrollTo(0, 0);
  shownView = view;
  if (search.value !== (state.q ?? "")) search.value = state.q ?? "";
  if (view === "tests") list.show({ ...state, ...NO_TEST });
  const result = state.test && results.find(state);
  if (!result) return detail.close();
  const inGroup = () => (state.group ? results.filter({ group: state.group }).positions : []);
  detail.open(result, view === "tests" ? list.positions : inGroup());
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
}

function step(by) {
  if (detail.result) return detail.step(by);
  const links = all("a.group, a.row").filter((link) => link.checkVisibility());
  links[Math.max(links.indexOf(document.activeElement) + by, 0)]?.focus();
}

const KEYS = {
  "/": () => {
    search.focus();
    search.select();
  },
  j: () => step(1),
  k: () => step(-1),
  c: () => detail.result && byId("copy").click(),
  t: switchTheme,
  ...Object.fromEntries(all("nav a").map((tab, number) => [number + 1, () => tab.click()])),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const inSearch = { Enter: () => step(1), ArrowDown: () => step(1) };
  const action = (event.target === search ? inSearch : KEYS)[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
search.oninput = () => choose({ view: "tests", q: search.value }, { replace: shownView === "tests" });
byId("theme").onclick = switchTheme;
addEventListener("hashchange", show);

showAccuracy(results);
show();
root.dataset.ready = "";
