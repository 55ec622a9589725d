# Save as .github/workflows/compare.yml. It compares a pull request's results with the default branch's, and
# needs no history. Both files have the columns id and passed.
#
# This runs the request's own code, so it has no secret and may write nothing. Whoever opens a request can
# change this file and baseline.csv: review both when a request touches them.
name: Compare with the baseline

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install cmreport
        run: pip install --requirement requirements.txt

      # Add the steps that write request.csv here. baseline.csv is committed.

      - name: Compare
        run: >-
          cmreport compare baseline.csv request.csv --correct passed --out report --format html,markdown
          --set baseline=baseline --set 'gates=[{metric: accuracy, no_significant_drop: 0}]'

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Publish the report
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: cmreport-report
          path: report
