# Reproduces a bug report on one of your own runners. Copy it to .github/workflows/.
# It needs the repository variable ORCHESTRATOR_SOURCE, as nightly.yml does.
name: reproduce

on:
  workflow_dispatch:
    inputs:
      issue:
        description: The URL of the issue
        type: string
        required: true
      runs_on:
        description: The runner's labels, as a JSON list
        type: string
        default: '["self-hosted", "linux"]'
      trust:
        description: Run the repositories and packages that the issue names
        type: boolean
        default: false

permissions:
  contents: read
  issues: read

env:
  ORCHESTRATOR_PYTHON: "3.12"
  ORCHESTRATOR_SOURCE: ${{ vars.ORCHESTRATOR_SOURCE }}

jobs:
  reproduce:
    runs-on: ${{ fromJSON(inputs.runs_on) }}
    timeout-minutes: 240
    env:
      ISSUE: ${{ inputs.issue }}
      TRUST: ${{ inputs.trust }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, submodules: true}
      - uses: astral-sh/setup-uv@v7
        with:
          tool-dir: ${{ runner.temp }}/tools
          tool-bin-dir: ${{ runner.temp }}/bin
      # The job fails if the bug is reproduced on this runner.
      - name: Reproduce
        if: runner.os != 'Windows'
        shell: bash
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          uv tool install --python "$ORCHESTRATOR_PYTHON" "${ORCHESTRATOR_SOURCE:?set this repository variable}"
          options=(--out runs/reproduction)
          if [ "$TRUST" = true ]; then options+=(--trust); fi
          exec orchestrate repro "${options[@]}" -- "$ISSUE"
      - name: Reproduce on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          uv tool install --python "$env:ORCHESTRATOR_PYTHON" "$env:ORCHESTRATOR_SOURCE"
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          $options = '--out', 'runs/reproduction'
          if ($env:TRUST -eq 'true') { $options += '--trust' }
          orchestrate repro @options '--' "$env:ISSUE"
      - name: Summary
        if: ${{ !cancelled() && runner.os != 'Windows' && hashFiles('runs/reproduction/summary.md') != '' }}
        shell: bash
        run: cat runs/reproduction/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Summary on Windows
        if: ${{ !cancelled() && runner.os == 'Windows' && hashFiles('runs/reproduction/summary.md') != '' }}
        shell: pwsh
        run: Get-Content runs/reproduction/summary.md | Add-Content "$env:GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ always() }}
        with: {name: reproduction, path: runs/reproduction, overwrite: true}
