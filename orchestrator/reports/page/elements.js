// The page's scripts are joined into one module. Text reaches the document only as text nodes.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Spells out control characters, and those that would reorder a line.
function printable(text) {
  return text
    .replace(/\x1b\[[0-9;]*m|\r(?=\n)/g, "")
    .replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (char) => {
      if (char === "\r") return "\\r";
      const hex = char.charCodeAt(0).toString(16).padStart(2, "0");
      return `\\${hex.length > 2 ? "u" : "x"}${hex}`;
    });
}

// `element("a.row", {href}, child, ...)`. Children that are falsy are left out.
function element(tagAndClasses, attributes, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (name === "style") made.style.cssText = value;
    else if (value !== false) made.setAttribute(name, value);
  }
  for (const child of children.flat()) {
    if (child) made.append(typeof child === "string" ? printable(child) : child);
  }
  return made;
}

const mark = (status) => element(`i.mark.${status}`, { "aria-hidden": true });
const statusWord = (status) => (status === "missing" ? "not run" : status);
const grouped = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(ms) {
  if (ms < 1000) return ms < 1 ? "<1 ms" : `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}
