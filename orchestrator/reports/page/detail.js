// One test, in a panel over the view that it was opened from.

const part = (title, ...children) => element("section", {}, element("h3", {}, title), children.flat());
const pairs = (values) => Object.entries(values).map(([name, value]) => `${name} ${scientific(value)}`);
const OTHER_RUNS = { baseline: "This test failed in the baseline run too.", base: "The base has the same failure." };

function foldedText(title, text, open) {
  return text && element("details", { open }, element("summary", {}, title), element("pre", { tabindex: 0 }, text));
}

function reproducerPart(result) {
  const command = element("pre", { id: "command" }, reproducer(result));
  const button = element("button", { id: "copy", "aria-live": "polite", onclick: () => copyText(command, button) }, "Copy");
  return part(runFolder() ? "Reproduce" : "Reproduce, in the run folder", element("div.command", {}, command, button));
}

function mismatchPart(result, { mismatch, excess, passing }) {
  if (!excess) return null;
  const [kind, factor] = excess;
  const found = ["atol", "rtol"].filter((name) => name in (mismatch ?? {})).map((name) => `${name} ${scientific(mismatch[name])}`);
  const size = `The worst error is ${CERTAINTIES[kind]?.words}${times(factor)} the tolerance`;
  return part("Error against tolerance",
    element("p", { id: "excess" }, factor ? `${size} (${found.join(", ")}). ${CERTAINTIES[kind].why}` : NOT_DRAWN[kind]),
    factor && errorPlot([{ isNew: result.status === "new", kind, count: 1, tests: [{ result, factor }] }]),
    passing && element("p.dim", { id: "passing" },
      `This comparison would pass with ${pairs(passing).join(", or with ")}. A later comparison in the test may need more.`),
  );
}

function rulePart({ status }, { rule, reason }) {
  const isOfList = !Object.hasOwn(OTHER_RUNS, rule);
  const effect = {
    known: "expects this failure",
    flaky: "names this test",
    fixed: "expects this test to fail, but the test passed",
    new: "names this test, but does not cover this failure",
  }[status];
  const fromOtherRun = status === "fixed" ? "This test failed in the baseline run." : OTHER_RUNS[rule];
  return rule && part("Expectation",
    element("p", { id: "rule" }, isOfList ? ["The rule at ", element("code", {}, rule), ` ${effect}.`] : fromOtherRun),
    reason && element("p.reason", { id: "reason" }, reason));
}

function metricsPart(rows) {
  const isCompared = rows.some(([, before]) => before);
  const cells = (tag, [name, before, now, ratio, remark]) =>
    element("tr", {}, (isCompared ? [name, before, now, ratio, remark] : [name, now, remark]).map((text) => element(tag, {}, text)));
  return rows.length && part("Metrics", element("div.scroll", {}, element("table", { id: "numbers" },
    cells("th", ["metric", "before", "now", "ratio", ""]), rows.map((row) => cells("td", row)))));
}

// The name comes from a journal, so it is encoded, and gets no link if it could leave the run folder.
function artifactsLink(job, name) {
  const path = `${job.artifacts}/${name}/`;
  const segments = path.split("/");
  const href = segments.map(encodeURIComponent).join("/");
  return segments.includes("..") ? element("code", {}, path) : element("a.file", { href }, element("code", {}, path));
}

function productParts(job, row) {
  if (job.products[row] === null) {
    return element("p.notice", {}, "The page has no room for this test's metrics and artifacts. They are in results.jsonl.");
  }
  const [metrics, artifacts] = job.products[row] ?? [[]];
  return [
    metricsPart(metrics),
    artifacts && part("Artifacts, in the run folder", element("p", { id: "artifacts" }, artifactsLink(job, artifacts))),
  ];
}

const lastFailure = ({ attempts }) =>
  attempts.findLast(({ outcome }) => ["failed", "crashed", "timeout"].includes(outcome));

function attemptParts(job, { attempts }) {
  const telling = lastFailure({ attempts });
  return attempts.map((attempt, number) => {
    const facts = [attempt.outcome, duration(attempt.duration * 1000), attempt.device && `device ${attempt.device}`,
      ...pairs(attempt.tolerance ?? {})];
    return part(`Attempt ${number + 1} of ${attempts.length}: ${facts.filter(Boolean).join(" · ")}`,
      attempt !== telling && foldedText("Message", attempt.message, false),
      foldedText("Stack", attempt.ownFrames ?? attempt.details, attempt === telling),
      "ownFrames" in attempt && foldedText("Whole stack, with the test runner's frames", attempt.details, false),
      foldedText("Output", attempt.output, attempt === telling),
      attempts.length > 1 && attempt.artifacts && element("p", {}, "Artifacts: ", artifactsLink(job, attempt.artifacts)),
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
    const job = this.results.jobs[this.results.jobOf[result.position]];
    const [rule, reason, findings = [], polluters = []] = this.results.index.findings[job.findings[result.row]] ?? [];
    const message = detail && (detail.unexcused ?? lastFailure(detail).message);
    const body = element("div.body", { id: "detail-body", tabindex: -1 },
      element("h2", { id: "detail-name" }, testName(result.id)),
      element("p.facts", {}, statusLabel(result), causeLabel(result.cause), this.facts(result)),
      detail ? part("Message", element("pre.message", { tabindex: 0 }, message)) : this.notePart(result),
      rulePart(result, { rule, reason }),
      findings.length && part("This test", element("ul", { id: "findings" }, findings.map((line) => element("li", {}, line)))),
      this.pollutersPart(result, polluters),
      reproducerPart(result),
      detail && mismatchPart(result, detail),
      productParts(job, result.row),
      this.hintsPart(result),
      this.cellsPart(result),
      result.ops.length && part("Ran on the CPU", element("pre", {}, result.ops.join("\n"))),
      detail && attemptParts(job, detail).reverse(),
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

  facts(result) {
    const hasRun = result.status !== "missing";
    const facts = [result.cell, result.suite, hasRun && duration(result.ms)];
    return element("span.dim", {}, facts.filter(Boolean).join(" · "));
  }

  notePart({ note, cause, status }) {
    const cut = "The page has no room for this test's whole message, stack and output. They are in results.jsonl and logs/.";
    return note && status !== "fixed" && part(cause ? "First line of the message" : "Reason",
      element("pre.message", {}, note), cause && element("p.notice", {}, cut));
  }

  pollutersPart({ address }, ids) {
    const lines = ids.map((test) => {
      const other = this.results.find({ ...address, test });
      const name = element("code", {}, testName(test));
      if (!other) return element("div.line", {}, name);
      return element("a.line", { href: linkTo({ ...chosen(), ...other.address }) }, statusLabel(other), name);
    });
    return lines.length && part("Polluters", element("div.card", { id: "polluters" }, lines));
  }

  cellsPart(result) {
    const everywhere = this.results.inEveryCell(result.suite, result.row);
    const lines = everywhere.map((other) =>
      element("a.line", { href: linkTo({ ...chosen(), ...other.address }), "aria-current": other.cell === result.cell },
        statusLabel(other), element("code", {}, other.cell), causeLabel(other.cause),
        element("small", {}, other.status !== "missing" && duration(other.ms))),
    );
    return lines.length > 1 && part("In every cell", element("div.card", { id: "everywhere" }, lines));
  }

  hintsPart({ group }) {
    const [, hints] = this.results.index.groups[group];
    return hints.length && part("Hints for this group", hints.map((line) => element("p.hint", {}, line)));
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
