// A link may come from another run. The page says what it names that this run does not have.

function absentFilters(results, state) {
  const names = {
    cell: results.jobs.map((job) => job.cell),
    suite: results.jobs.map((job) => job.suite),
    group: Object.keys(results.index.groups).slice(1),
  };
  return Object.keys(names)
    .filter((kind) => state[kind] && !names[kind].includes(state[kind]))
    .map((kind) => `This run has no ${kind} "${state[kind]}". `);
}

function absentTest(results, state) {
  const elsewhere = results.withId(state.test);
  if (!elsewhere.length) {
    const name = state.test.split("[")[0].split("::").at(-1);
    const search = element("a", { href: linkTo({ view: "tests", q: name }) }, `Search for ${name}`);
    return [`This run has no test "${state.test}". `, search];
  }
  const place = [state.in && `cell "${state.in}"`, state.of && `suite "${state.of}"`].filter(Boolean).join(" and ");
  const links = elsewhere.slice(0, 8).flatMap(({ address, cell, suite }, number) =>
    [number && ", ", element("a", { href: linkTo({ ...state, ...address }) }, `${cell} · ${suite}`)]);
  const more = elsewhere.length > 8 && ` and ${grouped(elsewhere.length - 8)} more`;
  return [`This run has no result of "${state.test}" in ${place}. It has the test in `, ...links, more, "."];
}

function showAbsent(results, state, openResult) {
  const parts = [...absentFilters(results, state), ...(state.test && !openResult ? absentTest(results, state) : [])];
  byId("absent").replaceChildren(element("span", {}, parts));
  byId("absent").hidden = !parts.length;
}
