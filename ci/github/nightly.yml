# Runs a matrix every night on your own runners. Copy it to .github/workflows/.
# It needs the repository variable ORCHESTRATOR_SOURCE: `git+https://HOST/PATH@COMMIT`,
# or the path of a checkout inside your repository, such as `./tools/orchestrator`.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}

env:
  MATRIX_FILE: matrix.yaml
  SHARDS: "4"
  # Cells that do not set `python` also use this version, so it must be the same in every job.
  ORCHESTRATOR_PYTHON: "3.12"
  ORCHESTRATOR_SOURCE: ${{ vars.ORCHESTRATOR_SOURCE }}

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read
    outputs:
      jobs: ${{ steps.jobs.outputs.jobs }}
      builds: ${{ steps.jobs.outputs.builds }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, submodules: true}
      - uses: astral-sh/setup-uv@v7
      - name: Install
        run: uv tool install --python "$ORCHESTRATOR_PYTHON" "${ORCHESTRATOR_SOURCE:?set this repository variable}"
      - name: Download the last nightly run
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir -p runs/plan
          gh run list --workflow "$GITHUB_WORKFLOW" --event schedule --status completed --limit 10 \
            --json databaseId --jq '.[].databaseId' > runs/earlier || echo "::warning::Earlier nights cannot be listed"
          while read -r id; do
            if gh run download "$id" --name night --dir runs/plan/last; then break; fi
            rm -rf runs/plan/last
          done < runs/earlier
      - name: Plan
        run: |
          orchestrate plan "$MATRIX_FILE" --update --shards "$SHARDS" \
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

  # Each wheel is built once, for all the shards that need it.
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
        with: {persist-credentials: false, submodules: true}
      - uses: astral-sh/setup-uv@v7
        with:
          tool-dir: ${{ runner.temp }}/tools
          tool-bin-dir: ${{ runner.temp }}/bin
      - uses: actions/download-artifact@v6
        with: {name: plan, path: runs/plan}
      - name: Build
        if: runner.os != 'Windows'
        run: |
          uv tool install --python "$ORCHESTRATOR_PYTHON" "$ORCHESTRATOR_SOURCE"
          exec orchestrate build "$MATRIX_FILE" --job "$BUILD_JOB" --lock runs/plan/plan.lock --out runs/wheels
      - name: Build on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          uv tool install --python "$env:ORCHESTRATOR_PYTHON" "$env:ORCHESTRATOR_SOURCE"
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

  run:
    name: ${{ matrix.cell }} ${{ matrix.shard }}
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.outputs.jobs != '' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.jobs) }}
    runs-on: ${{ matrix.runs_on }}
    timeout-minutes: 720
    permissions:
      contents: read
      issues: read
    env:
      CELL: ${{ matrix.cell }}
      SHARD: ${{ matrix.shard }}
      # This is shorter than the job's timeout, so that the results of a slow shard are still uploaded.
      TIME_BUDGET: 11h30m
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, submodules: true}
      - uses: astral-sh/setup-uv@v7
        with:
          tool-dir: ${{ runner.temp }}/tools
          tool-bin-dir: ${{ runner.temp }}/bin
      - uses: actions/download-artifact@v6
        with: {name: plan, path: runs/plan}
      - uses: actions/download-artifact@v6
        if: ${{ matrix.wheels }}
        with:
          name: ${{ matrix.wheels }}
          path: runs/wheels
      - name: Run
        if: runner.os != 'Windows'
        # The token is for `expectations` that read GitHub issues. Tests do not inherit it.
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          uv tool install --python "$ORCHESTRATOR_PYTHON" "$ORCHESTRATOR_SOURCE"
          echo '*' > runs/.gitignore
          options=(--cell "$CELL" --shard "$SHARD" --lock runs/plan/plan.lock --time-budget "$TIME_BUDGET")
          if [ -f runs/plan/last/run.json ]; then options+=(--durations runs/plan/last); fi
          exec orchestrate run "$MATRIX_FILE" "${options[@]}" --wheels runs/wheels --out runs/shard
      - name: Run on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          uv tool install --python "$env:ORCHESTRATOR_PYTHON" "$env:ORCHESTRATOR_SOURCE"
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          Set-Content runs/.gitignore '*'
          $options = '--cell', "$env:CELL", '--shard', "$env:SHARD", '--lock', 'runs/plan/plan.lock', '--time-budget', "$env:TIME_BUDGET"
          if (Test-Path runs/plan/last/run.json) { $options += '--durations', 'runs/plan/last' }
          orchestrate run "$env:MATRIX_FILE" @options --wheels runs/wheels --out runs/shard
      - uses: actions/upload-artifact@v5
        if: ${{ always() }}
        with:
          name: ${{ matrix.artifact }}
          path: runs/shard
          overwrite: true
          retention-days: 7

  # Only this job checks that every test ran.
  merge:
    needs: [plan, run]
    if: ${{ !cancelled() && needs.plan.outputs.jobs != '' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, submodules: true}
      - uses: astral-sh/setup-uv@v7
      - name: Install
        run: uv tool install --python "$ORCHESTRATOR_PYTHON" "$ORCHESTRATOR_SOURCE"
      - uses: actions/download-artifact@v6
        with: {name: plan, path: runs/plan}
      - uses: actions/download-artifact@v6
        with: {pattern: shard-*, path: runs/shards}
      - name: Merge
        run: orchestrate merge runs/shards --plan runs/plan/plan.json --out runs/night
      - name: Summary
        if: ${{ !cancelled() }}
        run: cat runs/night/summary.md >> "$GITHUB_STEP_SUMMARY"
      # The comparison is only for information. The expectations decide whether the run passes.
      - name: Compare with the last nightly run
        if: ${{ !cancelled() && hashFiles('runs/plan/last/run.json') != '' }}
        run: orchestrate compare runs/plan/last runs/night --markdown >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with: {name: night, path: runs/night, overwrite: true}
