// Light or dark. The reader's choice is kept for every report that the browser opens.

const THEME = "orchestrate-theme";

// A browser refuses storage to a page that a CI server puts in a sandbox.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME, style.colorScheme));
}

document.documentElement.style.colorScheme = withStorage((storage) => storage.getItem(THEME)) ?? "";
