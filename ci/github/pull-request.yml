# Tests a pull request on your own runners, and says what it broke. Copy it to .github/workflows/,
# and set the values under `env`. Make the job `merge` a required check.
#
# A fork's pull request can edit this file. So, in the repository's settings:
# - require approval for the workflows of all external contributors;
# - make the environment `fork-pull-requests`, with required reviewers and no secrets.
name: pull-request

# Never use `pull_request_target`. It would give a fork's code the secrets and a token with write access.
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
  # Cells that do not set `python` also use this version, so it must be the same in every job.
  ORCHESTRATOR_PYTHON: "3.12"
  # A path in this repository, or `git+https://HOST/PATH@COMMIT`. Write the value here,
  # because a fork's pull request gets no repository variables.
  ORCHESTRATOR_SOURCE: ./tools/orchestrator
  # Pull requests have a separate cache, so that nightly runs use nothing that a pull request built.
  ORCHESTRATOR_CACHE_DIR: ~/.cache/orchestrate-pull-requests

defaults:
  run:
    shell: bash

jobs:
  # For a fork, this job waits for a reviewer's approval after each push.
  approve:
    if: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
    runs-on: ubuntu-latest
    environment: fork-pull-requests
    permissions:
      actions: read
    steps:
      # If the environment does not exist, GitHub creates it without reviewers, and no job has to wait.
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
      # The matrix, its lock, its expectations and the orchestrator come from the base commit.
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
      - name: Pass the job lists to the next jobs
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
      # Upload after a failed build too, so that no shard tries the same build again.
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
      # This is shorter than the job's timeout, so that the results of a slow shard are still uploaded.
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
      # The plan's lock contains the pull request's commit and the base commit.
      - name: Run
        if: runner.os != 'Windows'
        # The token is for `expectations` that read GitHub issues. It is read-only. Tests do not inherit it.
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

  # Only this job checks that every test ran. It must never be skipped, because GitHub counts a
  # skipped required check as passed.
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

  # Only this job has a token with write access. It checks out no code, and only posts the summary.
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
