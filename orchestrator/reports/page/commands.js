// Commands for the reader's own shell. They are quoted as in system/command_text.py.

const PLAIN = /^[\w./:=+-]+$/;
const isWindows = navigator.platform.startsWith("Win");

function forSh(word) {
  if (PLAIN.test(word)) return word;
  if (!/[\p{C}\p{Zl}\p{Zp}]/u.test(word)) return `'${word.replaceAll("'", `'"'"'`)}'`;
  const spelt = [...new TextEncoder().encode(word)].map((byte) => {
    const char = String.fromCharCode(byte);
    return PLAIN.test(char) ? char : `\\${byte.toString(8).padStart(3, "0")}`;
  });
  return `$'${spelt.join("")}'`;
}

function forCmd(word) {
  if (PLAIN.test(word.replaceAll("\\", "/"))) return word;
  const inner = printable(word)
    .replaceAll("\n", " ")
    .replace(/(\\+)(?=["%$]|$)/g, "$1$1")
    .replaceAll('"', '""')
    .replace(/[%$]+/g, (run) => `"^${[...run].join("^")}"`);
  return `"${inner}"`;
}

// Where the page lies now, if that can be its run folder.
function runFolder() {
  if (location.protocol !== "file:" || !location.pathname.endsWith("/report.html")) return null;
  const bytes = Uint8Array.from(unescape(location.pathname), (char) => char.charCodeAt(0));
  const path = new TextDecoder().decode(bytes).slice(0, -"/report.html".length);
  return location.host ? `//${location.host}${path}` : path.replace(/^\/(?=[A-Za-z]:)/, "");
}

const commandLine = (...words) => ["orchestrate", ...words].map(isWindows ? forCmd : forSh).join(" ");
const reproducer = ({ id, cell, suite }) =>
  commandLine("repro", runFolder() || ".", "--test", id, "--cell", cell, "--suite", suite);

// The clipboard is closed to a page that came over plain HTTP, so there the text is selected.
async function copyText(source, button) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(source);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function showResumeCommand() {
  const [command, button] = [byId("resume"), byId("copy-resume")];
  if (!command) return;
  command.textContent = commandLine("resume", runFolder() || ".");
  byId("in-folder").hidden = Boolean(runFolder());
  button.onclick = () => copyText(command, button);
}
