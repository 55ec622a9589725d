# Add to .gitlab-ci.yml, with nightly.yaml at the top of the repository, and create a pipeline schedule.
# Set the CI/CD variable CMREPORT_SOURCE to a path or a git+https:// URL that pip can install.
# Start it once by hand with FIRST_RUN=yes. To pin a passing run, start it with PIN=name.
nightly-evaluation:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  # Each job works on its own copy of the history, so two at once would lose a run.
  resource_group: cmreport-history
  # With several runners, they need a distributed cache, or each keeps a history of its own.
  cache:
    key: cmreport-history
    paths: [history/]
    when: always
  before_script:
    - apt-get update
    - apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core
    - pip install "${CMREPORT_SOURCE:?set the CI/CD variable CMREPORT_SOURCE}"
  script:
    # Add the commands that write predictions.csv here.
    - if [ "$FIRST_RUN" = yes ]; then set -- --first-run; else set --; fi
    - cmreport run nightly.yaml --out report --label "pipeline-$CI_PIPELINE_IID" "$@"
    - if [ -n "$PIN" ]; then cmreport history nightly.yaml pin previous "$PIN"; fi
  artifacts:
    when: always
    # The history is here too, as the copy to restore a cleared cache from.
    paths: [report/, history/]
    reports:
      junit: report/junit.xml
    expire_in: 90 days
