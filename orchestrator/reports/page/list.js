// The Tests view: filters, and as many rows as were asked for.

const ROWS_AT_A_TIME = 100;

// The test's own name stands out from its file and class.
function testName(id) {
  const start = id.split("[")[0].lastIndexOf("::") + 2;
  return start < 2 ? [id] : [element("span.dim", {}, id.slice(0, start)), id.slice(start)];
}

const statusLabel = ({ status }) => element("span.status", {}, mark(status), statusWord(status));
const causeLabel = (cause) => cause && element("span.cause", {}, cause);

class TestList {
  constructor(results) {
    this.results = results;
    this.selects = all("#tests select");
    const options = {
      cell: results.jobs.map((job) => job.cell),
      suite: results.jobs.map((job) => job.suite),
      cause: results.causes,
    };
    for (const select of this.selects) {
      for (const value of new Set(options[select.name])) select.append(element("option", { value }, value));
      select.onchange = () => choose({ [select.name]: select.value });
    }
    for (const button of all("#verdicts button")) {
      button.onclick = () => choose({ verdict: chosen().verdict === button.value ? "" : button.value });
    }
    byId("more").onclick = () => this.addRows()[0].focus();
  }

  show(filters) {
    if (this.shownFor === linkTo(filters)) return;
    this.shownFor = linkTo(filters);
    this.filters = filters;
    const { positions, counts } = this.results.filter(filters);
    this.positions = positions;
    for (const select of this.selects) select.value = filters[select.name] ?? "";
    for (const button of all("#verdicts button")) {
      button.querySelector("b").textContent = grouped(counts[button.value]);
      button.setAttribute("aria-pressed", filters.verdict === button.value);
    }
    const total = this.results.worstFirst.length;
    byId("count").value = `${positions.length < total ? `${grouped(positions.length)} of ` : ""}${counted(total, "result")}`;
    byId("narrowed").replaceChildren(...this.removableFilters(filters));
    byId("rows").replaceChildren();
    this.addRows();
    if (!positions.length) byId("rows").append(element("p.empty", {}, "No test matches."));
  }

  removableFilters({ view, order, ...narrowing }) {
    const labels = { group: this.results.index.groups[narrowing.group]?.[0], op: narrowing.op };
    const chips = Object.keys(labels)
      .filter((name) => narrowing[name])
      .map((name) =>
        element("button.chip", { title: "Remove this filter", onclick: () => choose({ [name]: "" }) },
          element("span", {}, `${name}: ${labels[name] ?? narrowing[name]}`), "✕"),
      );
    const clear = element("a", { href: linkTo({ view, order }) }, "Clear filters");
    return Object.values(narrowing).some(Boolean) ? [...chips, clear] : [];
  }

  addRows() {
    const start = byId("rows").childElementCount;
    const rows = this.positions.slice(start, start + ROWS_AT_A_TIME).map((at) => this.row(this.results.at(at)));
    byId("rows").append(...rows);
    const left = this.positions.length - start - rows.length;
    byId("more").hidden = !left;
    byId("more").textContent = `Show more (${grouped(left)} left)`;
    return rows;
  }

  showRows(count) {
    while (byId("rows").childElementCount < Math.min(count, this.positions?.length ?? 0)) this.addRows();
  }

  // A result that is far down the list, as a link can name one, would take too long to reach.
  focus(position) {
    const at = this.positions.indexOf(position);
    if (at < 0 || at > byId("rows").childElementCount + 20 * ROWS_AT_A_TIME) return;
    this.showRows(at + 1);
    byId("rows").children[at].focus();
  }

  row(result) {
    const note = result.note || (result.ops.length && `on the CPU: ${result.ops.join(", ")}`);
    return element("a.row", { href: linkTo({ ...this.filters, ...result.address }) },
      statusLabel(result),
      element("code", {}, testName(result.id)),
      element("small.place", {}, `${result.cell} · ${result.suite}`),
      element("small.time", {}, result.status !== "missing" && duration(result.ms)),
      note && element("small.note", {}, causeLabel(result.cause), " ", note),
    );
  }
}
