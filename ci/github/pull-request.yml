# Tests a pull request on your own runners, and says what it broke. Copy it to .github/workflows/,
# and set the values under `env`. Make the job `merge` a required check.
#
# A fork's pull request can edit this file. So, in the repository's settings:
# - require approval for the workflows of all external contributors;
# - make the environment `fork-pull-requests`, with required reviewers and no secrets.
name: pull-request

# Never `pull_request_target`, which would give a fork's code the secrets and a token that writes.
on: pull_request

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  MATRIX_FILE: matrix.yaml
  # The name that this repository has among the matrix's `sources`.
  SOURCE_NAME: project
  SHARDS: "4"
  # Also the Python of cells that name none, so every job needs the same.
  ORCHESTRATOR_PYTHON: "3.12"
  # Or `git+https://HOST/PATH@COMMIT`. A fork's pull request gets no repository variables.
  ORCHESTRATOR_SOURCE: ./tools/orchestrator
  # Not the cache of the nights, so that they use nothing that a pull request has built.
  ORCHESTRATOR_CACHE_DIR: ~/.cache/orchestrate-pull-requests

defaults:
  run:
    shell: bash

jobs:
  # Waits for a reviewer, again after each push.
  approve:
    if: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
    runs-on: ubuntu-latest
    environment: fork-pull-requests
    permissions:
      actions: read
    steps:
      # GitHub makes a missing environment by itself, and that one lets every job through.
      - name: Check that a reviewer has approved
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          states=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/approvals" --jq '.[].state')
          if ! grep -qx approved <<< "$states"; then
            echo "::error::Nobody has approved this run. Give the environment fork-pull-requests required reviewers."
            exit 1
          fi

  plan:
    needs: approve
    if: ${{ !cancelled() && (needs.approve.result == 'success' || github.event.pull_request.head.repo.full_name == github.repository) }}
    runs-on: ubuntu-latest
    outputs:
      base: ${{ steps.base.outputs.commit }}
      jobs: ${{ steps.jobs.outputs.jobs }}
      builds: ${{ steps.jobs.outputs.builds }}
    steps:
      # GITHUB_SHA is the pull request merged into its base, and no later push changes it.
      # This checkout only fetches that commit, for a source whose `url` is this folder.
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 2}
      - name: Find the base
        id: base
        run: echo "commit=$(git rev-parse --verify "$GITHUB_SHA^1")" >> "$GITHUB_OUTPUT"
      # The matrix, its lock, its expectations and the orchestrator are those of the base.
      - uses: actions/checkout@v5
        with:
          ref: ${{ steps.base.outputs.commit }}
          persist-credentials: false
          submodules: true
      - uses: astral-sh/setup-uv@v7
        with: {enable-cache: false}
      - name: Install
        run: uv tool install --python "$ORCHESTRATOR_PYTHON" "$ORCHESTRATOR_SOURCE"
      - name: Plan
        env:
          BASE_SHA: ${{ steps.base.outputs.commit }}
        run: |
          mkdir -p runs/plan
          orchestrate plan "$MATRIX_FILE" --shards "$SHARDS" \
            --commit "$SOURCE_NAME=$GITHUB_SHA" --compare-base --base-commit "$SOURCE_NAME=$BASE_SHA" \
            --lock runs/plan/plan.lock --builds runs/builds.json > runs/plan/plan.json
      # A cell that cannot be locked fails this job. The other cells still run.
      - name: Hand over the jobs
        id: jobs
        if: ${{ !cancelled() }}
        run: |
          echo "jobs=$(cat runs/plan/plan.json)" >> "$GITHUB_OUTPUT"
          # GitHub refuses a matrix without jobs.
          echo "builds=$(grep -s artifact runs/builds.json)" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with: {name: plan, path: runs/plan, overwrite: true, retention-days: 7}

  # Each wheel of the pull request and of its base is built once, for all the shards that need it.
  build:
    name: build ${{ join(matrix.cells, ', ') }}
    needs: plan
    if: ${{ !cancelled() && needs.plan.outputs.builds != '' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.builds) }}
    runs-on: ${{ matrix.runs_on }}
    timeout-minutes: 720
    env:
      BUILD_JOB: ${{ matrix.artifact }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.plan.outputs.base }}
          persist-credentials: false
          submodules: true
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
          tool-dir: ${{ runner.temp }}/tools
          tool-bin-dir: ${{ runner.temp }}/bin
      - uses: actions/download-artifact@v6
        with: {name: plan, path: runs/plan}
      - name: Build
        if: runner.os != 'Windows'
        run: |
          uv tool install --no-cache --python "$ORCHESTRATOR_PYTHON" "$ORCHESTRATOR_SOURCE"
          exec orchestrate build "$MATRIX_FILE" --job "$BUILD_JOB" --lock runs/plan/plan.lock --out runs/wheels
      - name: Build on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          uv tool install --no-cache --python "$env:ORCHESTRATOR_PYTHON" "$env:ORCHESTRATOR_SOURCE"
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          orchestrate build "$env:MATRIX_FILE" --job "$env:BUILD_JOB" --lock runs/plan/plan.lock --out runs/wheels
      # Also after a failure, so that no shard tries the same build again.
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.artifact }}
          path: runs/wheels
          overwrite: true
          retention-days: 7
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() && hashFiles('runs/wheels/build-failures.md') != '' }}
        with:
          name: failed-${{ matrix.artifact }}
          path: runs/wheels/build-failures.md
          overwrite: true
          retention-days: 7

  run:
    name: ${{ matrix.cell }} ${{ matrix.shard }}
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.outputs.jobs != '' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.jobs) }}
    runs-on: ${{ matrix.runs_on }}
    timeout-minutes: 360
    permissions:
      contents: read
      issues: read
    env:
      CELL: ${{ matrix.cell }}
      SHARD: ${{ matrix.shard }}
      # Below the job's own limit, so that a shard that is too slow is still uploaded.
      TIME_BUDGET: 5h30m
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.plan.outputs.base }}
          persist-credentials: false
          submodules: true
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
          tool-dir: ${{ runner.temp }}/tools
          tool-bin-dir: ${{ runner.temp }}/bin
      - uses: actions/download-artifact@v6
        with: {name: plan, path: runs/plan}
      - uses: actions/download-artifact@v6
        if: ${{ matrix.wheels }}
        with:
          name: ${{ matrix.wheels }}
          path: runs/wheels
      # The plan's lock holds the pull request's commit and that of its base.
      - name: Run
        if: runner.os != 'Windows'
        # For `expectations` that read issues. It can only read, and tests do not inherit it.
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          uv tool install --no-cache --python "$ORCHESTRATOR_PYTHON" "$ORCHESTRATOR_SOURCE"
          echo '*' > runs/.gitignore
          options=(--cell "$CELL" --shard "$SHARD" --lock runs/plan/plan.lock --time-budget "$TIME_BUDGET")
          exec orchestrate run "$MATRIX_FILE" "${options[@]}" --wheels runs/wheels --out runs/shard
      - name: Run on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          uv tool install --no-cache --python "$env:ORCHESTRATOR_PYTHON" "$env:ORCHESTRATOR_SOURCE"
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          Set-Content runs/.gitignore '*'
          $options = '--cell', "$env:CELL", '--shard', "$env:SHARD", '--lock', 'runs/plan/plan.lock', '--time-budget', "$env:TIME_BUDGET"
          orchestrate run "$env:MATRIX_FILE" @options --wheels runs/wheels --out runs/shard
      - uses: actions/upload-artifact@v5
        if: ${{ always() }}
        with:
          name: ${{ matrix.artifact }}
          path: runs/shard
          overwrite: true
          retention-days: 7

  # The only job that knows whether everything ran. It is never skipped, since GitHub lets a
  # required check pass when it is.
  merge:
    needs: [plan, build, run]
    if: ${{ always() }}
    runs-on: ubuntu-latest
    steps:
      - name: Check that there is a plan
        if: ${{ needs.plan.outputs.jobs == '' }}
        run: |
          echo "::error::Nothing was tested. The jobs approve and plan say why."
          exit 1
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.plan.outputs.base }}
          persist-credentials: false
          submodules: true
      - uses: astral-sh/setup-uv@v7
        with: {enable-cache: false}
      - name: Install
        run: uv tool install --python "$ORCHESTRATOR_PYTHON" "$ORCHESTRATOR_SOURCE"
      - uses: actions/download-artifact@v6
        with: {name: plan, path: runs/plan}
      - uses: actions/download-artifact@v6
        if: ${{ needs.build.result == 'failure' }}
        with: {pattern: failed-*, path: runs/failed}
      - uses: actions/download-artifact@v6
        with: {pattern: shard-*, path: runs/shards}
      - name: Merge
        run: orchestrate merge runs/shards --plan runs/plan/plan.json --out runs/result
      - name: Summary
        if: ${{ !cancelled() }}
        run: |
          shopt -s globstar
          mkdir -p runs
          for part in runs/failed/**/*.md runs/result/summary.md; do
            if [ -f "$part" ]; then cat "$part"; fi
          done > runs/comment.md
          if [ ! -s runs/comment.md ]; then echo "## Incomplete: nothing was tested" > runs/comment.md; fi
          truncate --size='<64000' runs/comment.md
          printf '\n[The jobs and their artifacts](%s)\n' "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" >> runs/comment.md
          cat runs/comment.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with: {name: comment, path: runs/comment.md, overwrite: true, retention-days: 7}
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with: {name: result, path: runs/result, overwrite: true}

  # The only job whose token can write. It checks nothing out, and only passes a text on.
  comment:
    needs: merge
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v6
        with: {name: comment, path: text}
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          export MARK="<!-- orchestrate: $GITHUB_WORKFLOW -->"
          { echo "$MARK"; cat text/comment.md; } > body.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id' | tail -n 1)
          request=(POST "$issues/$NUMBER/comments")
          if [ -n "$earlier" ]; then request=(PATCH "$issues/comments/$earlier"); fi
          if ! gh api --method "${request[@]}" --field body=@body.md --silent; then
            echo "::notice::The comment was refused, as it is for every fork. Its text is in the summary of this run."
          fi
