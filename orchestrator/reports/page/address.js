// All that the reader has chosen is in the URL's fragment, so a link shows another the same.

const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const linkTo = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
const NO_TEST = { test: "", in: "", of: "" };

// Typing and stepping replace the entry in the history, so that Back undoes them at once.
function choose(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", linkTo({ ...chosen(), ...changes }));
  dispatchEvent(new Event("hashchange"));
}
