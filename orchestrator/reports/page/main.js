// Shows what the URL says, and listens to the keyboard.

const VIEWS = ["overview", "tests", "cells"];
const root = document.documentElement;
const search = byId("search");
root.classList.add("has-script");

const results = new Results(...(await Promise.all([unpack("index"), unpack("places")])));
const list = new TestList(results);
const detail = new Detail(results);
let shownView, shownPlace;

function show() {
  const state = chosen();
  const view = VIEWS.includes(state.view) ? state.view : "overview";
  const place = view === "tests" ? linkTo({ ...state, ...NO_TEST }) : view;
  const wasOpen = detail.result;
  for (const name of VIEWS) byId(name).hidden = name !== view;
  for (const tab of all("nav a")) tab.setAttribute("aria-current", tab.dataset.view === view);
  if (search.value !== (state.q ?? "")) search.value = state.q ?? "";
  if (view === "tests") list.show({ ...state, ...NO_TEST });
  const result = state.test && results.find(state);
  showAbsent(results, state, result);
  if (!result) detail.close();
  if (place !== shownPlace) {
    list.showRows(history.state?.rows ?? 0);
    scrollTo(0, history.state?.top ?? 0);
  } else if (!result && state.test) scrollTo(0, 0);
  else if (!result && wasOpen && view === "tests") list.focus(wasOpen.position);
  [shownView, shownPlace] = [view, place];
  rememberScroll();
  const inGroup = () => (state.group ? results.filter({ group: state.group }).positions : []);
  if (result) detail.open(result, view === "tests" ? list.positions : inGroup());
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
const KEYS_IN_SEARCH = { Enter: () => step(1), ArrowDown: () => step(1), Escape: () => search.blur() };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const action = (event.target === search ? KEYS_IN_SEARCH : KEYS)[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
search.oninput = () => choose({ view: "tests", q: search.value, ...NO_TEST }, { replace: shownView === "tests" });
byId("theme").onclick = switchTheme;
addEventListener("hashchange", show);

showResumeCommand();
showAccuracy(results);
show();
root.dataset.ready = "";
