// Every result of the run, in columns. A result is a position in them.

const WORST_FIRST = ["new", "missing", "flaky", "fixed", "known", "xfailed", "passed", "skipped"];

async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

class Results {
  constructor(pieces, places) {
    const index = (this.index = pieces.at(-1));
    this.jobs = pieces.filter((piece) => piece.codes);
    const suites = new Map(this.jobs.map((job) => [job.suite, { ids: [] }]));
    for (const { suite, ids } of pieces) if (ids) suites.get(suite).ids.push(...ids);
    let size = 0;
    for (const job of this.jobs) {
      Object.assign(job, { tests: suites.get(job.suite), first: size });
      size += job.codes.length;
    }
    this.jobOf = new Uint32Array(size);
    const byStatus = new Map(WORST_FIRST.map((status) => [status, []]));
    this.jobs.forEach((job, number) => {
      this.jobOf.fill(number, job.first, job.first + job.codes.length);
      job.codes.forEach((code, row) => {
        if (code !== index.absent) byStatus.get(index.states[code][2]).push(job.first + row);
      });
    });
    const groupOf = (position) => this.column("groups", position) || index.groups.length;
    byStatus.get("new").sort((a, b) => groupOf(a) - groupOf(b));
    this.worstFirst = Uint32Array.from([].concat(...byStatus.values()));
    this.places = new Map();
    places.forEach((chunk, number) =>
      chunk.forEach(([job, row], slot) => this.places.set(this.jobs[job].first + row, [number, slot])),
    );
  }

  column(name, position) {
    const job = this.jobs[this.jobOf[position]];
    return job[name][position - job.first];
  }

  at(position) {
    const job = this.jobs[this.jobOf[position]];
    const row = position - job.first;
    const [outcome, , status] = this.index.states[job.codes[row]];
    const [cause, note] = this.index.notes[job.notes[row]];
    return {
      position, row, outcome, status, cause, note,
      id: job.tests.ids[row],
      cell: job.cell,
      suite: job.suite,
      ms: job.ms[row],
      ops: this.index.opSets[job.ops[row]],
      group: job.groups[row],
      address: { test: job.tests.ids[row], in: job.cell, of: job.suite },
    };
  }

  // The test in this row of the suite, in each cell that has it.
  inEveryCell(suite, row) {
    const has = (job) => job.suite === suite && (job.codes[row] ?? this.index.absent) !== this.index.absent;
    return this.jobs.filter(has).map((job) => this.at(job.first + row));
  }

  withId(id) {
    const suites = new Map(this.jobs.map((job) => [job.suite, job.tests.ids]));
    return [...suites].flatMap(([suite, ids]) => this.inEveryCell(suite, ids.indexOf(id)));
  }

  // A link that was typed by hand may leave out the cell and the suite.
  find({ test, in: cell, of: suite }) {
    return this.withId(test).find((each) => (cell ?? each.cell) === each.cell && (suite ?? each.suite) === each.suite);
  }

  async detail(position) {
    const place = this.places.get(position);
    return place && (await unpack(`chunk${place[0]}`))[place[1]];
  }

  get causes() {
    return [...new Set(this.index.notes.map(([cause]) => cause))].filter(Boolean).sort();
  }

  slowestFirst() {
    if (!this.byDuration) {
      // Duration and position in one number sort natively, many times faster than by a function.
      const size = this.jobOf.length;
      const keys = new Float64Array(this.worstFirst).map((at) => this.column("ms", at) * size + at);
      this.byDuration = new Uint32Array(keys.sort().reverse().map((key) => key % size));
    }
    return this.byDuration;
  }

  // Tells whether a row holds the word in its id, its note, its group's title or its operators.
  matcher(word) {
    const notes = this.index.notes.map(([cause, text]) => `${cause ?? ""} ${text}`.toLowerCase().includes(word));
    const groups = this.index.groups.map(([title]) => title.toLowerCase().includes(word));
    const ops = this.index.opSets.map((names) => names.join(" ").toLowerCase().includes(word));
    const inId = new RegExp(word.replace(/[^\w]/g, "\\$&"), "i");
    return (job, row) => {
      const inShared = notes[job.notes[row]] || groups[job.groups[row]] || ops[job.ops[row]];
      return inShared || inId.test(job.tests.ids[row]);
    };
  }

  // `counts` says what each verdict would leave, so it ignores the one that is chosen.
  filter({ q = "", cell, suite, verdict, cause, group, op, order }) {
    const { states, notes, opSets } = this.index;
    const jobFits = this.jobs.map((job) => (!cell || job.cell === cell) && (!suite || job.suite === suite));
    const noteFits = notes.map((note) => !cause || note[0] === cause);
    const opsFit = opSets.map((names) => !op || names.includes(op));
    const stateFits = states.map((state) => !verdict || state.slice(1).includes(verdict));
    const matchers = q.toLowerCase().split(/\s+/).filter(Boolean).map((word) => this.matcher(word));
    const positions = [];
    const perState = new Uint32Array(states.length);
    for (const position of order === "slowest" ? this.slowestFirst() : this.worstFirst) {
      const job = this.jobs[this.jobOf[position]];
      const row = position - job.first;
      if (!jobFits[this.jobOf[position]] || !noteFits[job.notes[row]] || !opsFit[job.ops[row]]) continue;
      if (group && job.groups[row] !== +group) continue;
      if (!matchers.every((matches) => matches(job, row))) continue;
      perState[job.codes[row]]++;
      if (stateFits[job.codes[row]]) positions.push(position);
    }
    const counts = {};
    states.forEach(([, , status], code) => (counts[status] = (counts[status] ?? 0) + perState[code]));
    return { positions, counts };
  }
}
