// All that the reader has chosen is in the URL's fragment, so a link shows another the same.

const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const linkTo = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
const NO_TEST = { test: "", in: "", of: "" };

// Typing and stepping replace the entry in the history, so that Back undoes them at once.
function choose(changes, { replace = false } = {}) {
  if (!replace) rememberScroll();
  history[replace ? "replaceState" : "pushState"](null, "", linkTo({ ...chosen(), ...changes }));
  dispatchEvent(new Event("hashchange"));
}

// The browser cannot restore a position by itself: the rows are only made after it has tried.
history.scrollRestoration = "manual";

function rememberScroll() {
  const [top, rows] = [Math.round(scrollY), byId("rows").childElementCount];
  const earlier = history.state ?? { top: 0, rows };
  // Browsers limit how often the history may be written.
  if (top !== earlier.top || rows !== earlier.rows) history.replaceState({ top, rows }, "");
}

let scrollTimer;
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScroll, 150);
});
addEventListener("click", rememberScroll, { capture: true });
