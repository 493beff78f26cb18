// Observed errors on a logarithmic axis, with a strip for each tolerance that they were held to.

const MEASURES = [["abs", "atol"], ["rel", "rtol"]];
const STRIPS_PER_MEASURE = 5;

const scientific = (value) =>
  value && (value < 0.01 || value >= 1e4)
    ? (+value.toPrecision(2)).toExponential().replace("+", "")
    : `${+value.toPrecision(3)}`;

// Each point is `{result, mismatch}`.
function stripsOf(points) {
  return MEASURES.flatMap(([error, name]) => {
    const strips = new Map();
    for (const { result, mismatch } of points) {
      if (!(mismatch[error] > 0)) continue;
      const allowed = mismatch[name];
      if (!strips.has(allowed)) strips.set(allowed, { name, allowed, dots: [] });
      strips.get(allowed).dots.push({ result, value: mismatch[error] });
    }
    return [...strips.values()]
      .sort((a, b) => b.dots.length - a.dots.length)
      .slice(0, STRIPS_PER_MEASURE)
      .sort((a, b) => (a.allowed ?? Infinity) - (b.allowed ?? Infinity));
  });
}

function logarithmicAxis(values) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.5);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.2);
  const percent = (value) => (value > 0 ? (100 * (Math.log10(value) - low)) / (high - low) : 0);
  const ticks = [];
  for (let power = low; power < high; power += Math.ceil((high - low) / 6)) {
    ticks.push(element("span", { style: `left:${percent(10 ** power)}%` }, power ? `1e${power}` : "1"));
  }
  return { percent, axis: element("div.axis", {}, ticks) };
}

function errorPlot(strips) {
  const values = strips.flatMap(({ allowed, dots }) => [allowed, ...dots.map((dot) => dot.value)]);
  const { percent, axis } = logarithmicAxis(values.filter((value) => value > 0));
  const rows = strips.flatMap(({ name, allowed, dots }) => {
    const worst = Math.max(...dots.map((dot) => dot.value));
    const drawn = dots.map(({ result, value }, number) =>
      element(result.status === "new" ? "a" : "a.hollow", {
        href: linkTo(result.address),
        tabindex: -1,
        title: `${scientific(value)} in ${printable(result.id)}`,
        // Steps of the golden ratio spread equal errors evenly across the strip.
        style: `left:${percent(value)}%;top:${18 + 64 * ((0.5 + number * 0.618) % 1)}%`,
      }),
    );
    const ratio = +(worst / allowed).toPrecision(2);
    const times = ratio >= 100 && ratio < 1e6 ? grouped(ratio) : scientific(ratio);
    return [
      element("code", {}, `${name} ${allowed === undefined ? "not given" : scientific(allowed)}`),
      element("div.strip", {}, allowed >= 0 && element("span", { style: `width:${percent(allowed)}%` }), drawn.reverse()),
      element("small", {}, allowed > 0 && `${dots.length > 1 ? "up to " : ""}${times}×`),
    ];
  });
  return element(values.length > 60 ? "div.lanes.dense" : "div.lanes", {}, rows, axis);
}

function showAccuracy(results) {
  const card = byId("accuracy");
  if (!card) return;
  const strips = stripsOf(
    results.index.mismatches.map(([job, row, mismatch]) => ({
      result: results.at(results.jobs[job].first + row),
      mismatch,
    })),
  );
  const left = card.dataset.failures - new Set(strips.flatMap(({ dots }) => dots.map((dot) => dot.result))).size;
  card.hidden = !strips.length;
  if (card.hidden) return;
  const legend = "Hatched: allowed. ● new, ○ known or flaky.";
  const cut = left > 0 && ` Not drawn, for want of numbers or room: ${counted(left, "failure")}.`;
  card.append(errorPlot(strips), element("p.foot", {}, legend, cut));
}
