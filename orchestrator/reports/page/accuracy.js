// How far each accuracy failure is over its tolerance, on a logarithmic axis.

// A bound can be far from the real error, so it never shares a strip with exact values.
const CERTAINTIES = {
  exact: { words: "", label: "", why: "" },
  "at-least": {
    words: "at least ",
    label: ", lower bound",
    why: "The real error may be larger, because NumPy's message leaves out elements whose expected value is 0.",
  },
  "at-most": {
    words: "at most ",
    label: ", upper bound",
    why: "The real error may be much smaller, because the message does not give the expected value of the worst element.",
  },
};
const NOT_DRAWN = {
  nan: "The difference is NaN.",
  infinite: "The difference is infinite.",
  "zero-tolerance": "The tolerance is zero, so the values must be equal.",
  "no-numbers": "The message does not give enough numbers to compare the error with the tolerance.",
};

const exponential = (value) => value.toExponential().replace("+", "");
const scientific = (value) =>
  value && (value < 0.01 || value >= 1e4) ? exponential(+value.toPrecision(2)) : `${+value.toPrecision(3)}`;

function times(factor) {
  const rounded = +factor.toPrecision(3);
  return `${rounded < 1e7 ? grouped(rounded) : exponential(rounded)}×`;
}

// The axis starts a little before 1, to show the allowed part.
function logarithmicAxis(greatest) {
  const high = Math.max(1, Math.log10(greatest)) * 1.06;
  const percent = (factor) => 5 + (95 * Math.log10(factor)) / high;
  const factors = high < 2 ? [2, 5, 20, 50] : [];
  for (let power = 0; power < high; power += Math.ceil(high / 7)) factors.push(10 ** power);
  const ticks = factors
    .filter((factor) => percent(factor) < 95)
    .sort((a, b) => a - b)
    .map((factor) => element("span", { style: `left:${percent(factor)}%` }, times(factor)));
  return { percent, axis: element("div.axis", {}, ticks) };
}

// A strip's `tests` are `{result, factor}`, the worst first. They may be fewer than its `count`.
function errorPlot(strips) {
  const { percent, axis } = logarithmicAxis(Math.max(...strips.map(({ tests }) => tests[0].factor)));
  const rows = strips.flatMap(({ isNew, kind, count, tests }) => {
    const { words, label } = CERTAINTIES[kind];
    const dots = tests.map(({ result, factor }, number) =>
      element("a", {
        href: linkTo(result.address),
        tabindex: -1,
        title: printable(`${words}${times(factor)} in ${result.id} (${result.cell})`),
        // Steps of the golden ratio spread equal errors evenly across the strip.
        style: `left:${percent(factor)}%;top:${18 + 64 * ((0.5 + number * 0.618) % 1)}%`,
      }),
    );
    const drawn = tests.length < count ? `${grouped(tests.length)} of ${grouped(count)} drawn` : counted(count, "failure");
    return [
      element("div.label", {}, `${isNew ? "New" : "Known or flaky"}${label}`, element("small", {}, drawn)),
      element(`div.strip.${kind}.${isNew ? "new" : "known"}${dots.length > 60 ? ".dense" : ""}`, {},
        element("span", { style: `width:${percent(1)}%` }), dots.reverse()),
      element("small.worst", {}, `${count > 1 ? "worst: " : ""}${words}${times(tests[0].factor)}`),
    ];
  });
  return element("div.lanes.errors", {}, rows, axis);
}

function undrawnList({ isNew, kind, count, tests }) {
  const lines = tests.map(({ result }) =>
    element("a.line", { href: linkTo(result.address) },
      statusLabel(result), element("code", {}, testName(result.id)), element("small", {}, result.cell)),
  );
  const failures = counted(count, isNew ? "new failure" : "known or flaky failure");
  return element("details.undrawn", { open: isNew && count <= 5 },
    element("summary", {}, element("b", {}, `Not drawn: ${failures}.`), ` ${NOT_DRAWN[kind]}`),
    element("div.scroll", {}, lines),
    tests.length < count && element("p.foot", {}, `This list has only the first ${grouped(tests.length)}.`),
  );
}

function showAccuracy(results) {
  const card = byId("accuracy");
  if (!card) return;
  const order = Object.keys({ ...CERTAINTIES, ...NOT_DRAWN });
  const kinds = results.index.accuracy
    .map(({ tests, ...rest }) => ({
      ...rest,
      tests: tests.map(([job, row, factor]) => ({ result: results.at(results.jobs[job].first + row), factor })),
    }))
    .sort((a, b) => b.isNew - a.isNew || order.indexOf(a.kind) - order.indexOf(b.kind));
  const strips = kinds.filter(({ kind }) => kind in CERTAINTIES);
  const has = (kind) => strips.some((strip) => strip.kind === kind);
  const legend = [
    "A dot is the error of a test's worst element, divided by atol + rtol × |expected|. The hatched part is allowed.",
    has("at-most") && `◀ is an upper bound. ${CERTAINTIES["at-most"].why}`,
    has("at-least") && `▶ is a lower bound. ${CERTAINTIES["at-least"].why}`,
    strips.some(({ count, tests }) => tests.length < count) &&
      "Where a strip has too many failures, it shows an even sample that includes the worst.",
  ];
  if (strips.length) {
    card.append(errorPlot(strips), element("div.foot", {}, legend.map((line) => line && element("p", {}, line))));
  }
  card.append(...kinds.filter(({ kind }) => kind in NOT_DRAWN).map(undrawnList));
}
