# Save as .github/workflows/nightly.yml, with nightly.yaml at the top of the repository.
# Set the repository variable CMREPORT_SOURCE to a path or a git+https:// URL that pip can install.
# Start it once by hand with "first run" ticked.
name: Nightly evaluation

on:
  schedule:
    - cron: "30 2 * * *"
  workflow_dispatch:
    inputs:
      first_run:
        description: First run (there is no history yet)
        type: boolean
        default: false
      pin:
        description: Pin this run under a name, if it passes
        type: string

permissions:
  contents: read

# Each job works on its own copy of the history, so two at once would lose a run.
concurrency:
  group: cmreport-history

jobs:
  evaluate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install cmreport
        env:
          CMREPORT_SOURCE: ${{ vars.CMREPORT_SOURCE }}
        run: |
          sudo apt-get update
          sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core
          pip install "${CMREPORT_SOURCE:?set the repository variable CMREPORT_SOURCE}"

      # A cache entry never changes, so each run saves a new one and the next restores the newest.
      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: history
          key: cmreport-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: cmreport-history-

      # Add the steps that write predictions.csv here.

      - name: Evaluate
        env:
          FIRST_RUN: ${{ inputs.first_run && '--first-run' || '' }}
          PIN: ${{ inputs.pin }}
        run: |
          cmreport run nightly.yaml --out report --label "run-$GITHUB_RUN_NUMBER" ${FIRST_RUN:+"$FIRST_RUN"}
          if [ -n "$PIN" ]; then cmreport history nightly.yaml pin previous "$PIN"; fi

      - name: Keep the history
        if: ${{ !cancelled() && hashFiles('history/runs.sqlite') != '' }}
        uses: actions/cache/save@v4
        with:
          path: history
          key: cmreport-history-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ github.run_attempt }}
          path: report

      # GitHub may evict a cache. This is the copy to restore it from.
      - name: Back up the history
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: history-${{ github.run_attempt }}
          path: history
          retention-days: 30
