// One test, in a panel over the view that it was opened from.

const part = (title, ...children) => element("section", {}, element("h3", {}, title), children.flat());
const pairs = (values) => Object.entries(values).map(([name, value]) => `${name} ${scientific(value)}`);

function foldedText(title, text, open) {
  return text && element("details", { open }, element("summary", {}, title), element("pre", { tabindex: 0 }, text));
}

function reproducerPart(result) {
  const command = element("pre", { id: "command" }, reproducer(result));
  const button = element("button", { id: "copy", "aria-live": "polite", onclick: () => copyText(command, button) }, "Copy");
  return part(runFolder() ? "Reproduce" : "Reproduce, in the run folder", element("div.command", {}, command, button));
}

function mismatchPart(result, { mismatch, passing }) {
  const strips = mismatch ? stripsOf([{ result, mismatch }]) : [];
  const advice = passing && element("p.dim", {}, `It would pass with ${pairs(passing).join(" or ")}.`);
  return strips.length && part("Error against tolerance", errorPlot(strips), advice);
}

const lastFailure = ({ attempts }) =>
  attempts.findLast(({ outcome }) => ["failed", "crashed", "timeout"].includes(outcome));

function attemptParts({ attempts }) {
  const telling = lastFailure({ attempts });
  return attempts.map((attempt, number) => {
    const facts = [attempt.outcome, duration(attempt.duration * 1000), attempt.device && `device ${attempt.device}`,
      ...pairs(attempt.tolerance ?? {})];
    return part(`Attempt ${number + 1} of ${attempts.length}: ${facts.filter(Boolean).join(" · ")}`,
      attempt !== telling && foldedText("Message", attempt.message, false),
      foldedText("Stack", attempt.details, attempt === telling),
      foldedText("Output", attempt.output, attempt === telling),
    );
  });
}

class Detail {
  constructor(results) {
    this.results = results;
    this.dialog = byId("detail");
    this.dialog.oncancel = (event) => {
      event.preventDefault();
      this.leave();
    };
    this.dialog.onmousedown = (event) => event.target === this.dialog && this.leave();
  }

  leave() {
    choose({ ...NO_TEST, ...(chosen().view !== "tests" && { group: "" }) });
  }

  close() {
    this.result = null;
    this.dialog.close();
  }

  step(by) {
    const at = this.sequence.indexOf(this.result?.position);
    const next = at < 0 ? undefined : this.sequence[at + by];
    if (next !== undefined) choose(this.results.at(next).address, { replace: true });
  }

  // `sequence` is what Next and Previous step through.
  async open(result, sequence) {
    Object.assign(this, { result, sequence });
    const detail = await this.results.detail(result.position);
    if (this.result !== result) return;
    const focused = this.dialog.contains(document.activeElement) && document.activeElement.id;
    const body = element("div.body", { id: "detail-body", tabindex: -1 },
      element("h2", { id: "detail-name" }, testName(result.id)),
      element("p.facts", {}, statusLabel(result), causeLabel(result.cause), this.facts(result, detail)),
      detail ? part("Message", element("pre.message", { tabindex: 0 }, lastFailure(detail).message)) : this.notePart(result),
      detail?.findings.length && part("This test", detail.findings.map((line) => element("p.separation", {}, line))),
      reproducerPart(result),
      detail && mismatchPart(result, detail),
      this.cellsPart(result),
      result.ops.length && part("Ran on the CPU", element("pre", {}, result.ops.join("\n"))),
      detail && attemptParts(detail).reverse(),
      this.groupPart(result),
    );
    this.dialog.replaceChildren(this.header(result), body);
    if (!this.dialog.open) this.dialog.showModal();
    (focused && byId(focused)?.matches(":enabled") ? byId(focused) : body).focus();
  }

  header(result) {
    const at = this.sequence.indexOf(result.position);
    const stepper = (id, label, by) =>
      element("button", { id, disabled: this.sequence[at + by] === undefined, onclick: () => this.step(by) }, label);
    const position = `${grouped(at + 1)} of ${grouped(this.sequence.length)}`;
    return element("header", {},
      at >= 0 && [stepper("previous", "Previous", -1), stepper("next", "Next", 1),
        element("span.dim", { id: "position" }, position, chosen().group && " in this group")],
      element("button", { id: "close", onclick: () => this.leave() }, "Close"),
    );
  }

  facts(result, detail) {
    const hasRun = result.status !== "missing";
    const facts = [result.cell, result.suite, hasRun && duration(result.ms), detail?.rule && `rule ${detail.rule}`];
    return element("span.dim", {}, facts.filter(Boolean).join(" · "));
  }

  notePart({ note, cause }) {
    const cut = "The page has no room for this test's whole message, stack and output. They are in results.jsonl and logs/.";
    return note && part(cause ? "First line of the message" : "Reason",
      element("pre.message", {}, note), cause && element("p.notice", {}, cut));
  }

  cellsPart(result) {
    const everywhere = this.results.inEveryCell(result.suite, result.row);
    const lines = everywhere.map((other) =>
      element("a.line", { href: linkTo({ ...chosen(), ...other.address }), "aria-current": other.cell === result.cell },
        statusLabel(other), element("code", {}, other.cell), causeLabel(other.cause),
        element("small", {}, other.status !== "missing" && duration(other.ms))),
    );
    const [, separations] = this.results.index.groups[result.group];
    return lines.length > 1 && part("In every cell", element("div.card", { id: "everywhere" }, lines),
      separations.map((line) => element("p.separation", {}, `In this group, ${line}`)));
  }

  groupPart({ group, position }) {
    const members = group ? this.results.filter({ group }).positions : [];
    const lines = members.filter((other) => other !== position).slice(0, 8).map((at) => {
      const other = this.results.at(at);
      return element("a.line", { href: linkTo({ ...chosen(), ...other.address }) },
        element("code", {}, testName(other.id)), element("small", {}, other.cell));
    });
    const listAll = element("a.line.all", { href: linkTo({ view: "tests", group }) }, `List all ${grouped(members.length)}`);
    return lines.length && part("Fail in the same way", element("div.card", { id: "members" }, lines, listAll));
  }
}
