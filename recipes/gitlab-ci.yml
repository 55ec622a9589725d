# Add to .gitlab-ci.yml, with nightly.yaml at the top of the repository, and create a pipeline schedule.
# Put cmreport's path or git+https:// URL in requirements.txt.
# Start it once by hand with FIRST_RUN=yes. To pin a passing run, start it with PIN=name.
#
# The history is a file in the project's package registry and not a cache, which may be lost at any time.
# Each night adds a copy: the registry's cleanup policy says how many duplicates are kept.
#
# By default any Developer's job, on any branch, can replace that file. Under Settings > Packages and
# registries, add a protection rule for the generic package cmreport-history that lets only Maintainers push,
# and let a Maintainer own the schedule. A job has the rights of whoever started it, so read a request's
# changes before you start its pipeline. If your GitLab cannot protect generic packages, point `project`
# below at one where Developers are only Reporters, and add this one to its job token allowlist.
.cmreport:
  image: python:3.12
  before_script:
    - apt-get update
    - apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-dejavu-core
    - pip install --requirement requirements.txt
    - |
      project=${CI_MERGE_REQUEST_PROJECT_ID:-$CI_PROJECT_ID}
      stored=$CI_API_V4_URL/projects/$project/packages/generic/cmreport-history/1.0.0/runs.sqlite
      registry() { curl --silent --show-error --location --retry 3 --header "JOB-TOKEN: $CI_JOB_TOKEN" "$@" "$stored"; }
      mkdir -p history
      answer=$(registry --output history/fetched --write-out '%{http_code}') || exit 3
      # With no history, cmreport refuses to run without --first-run. Any other failure stops the job.
      case $answer in
        200) mv history/fetched history/runs.sqlite ;;
        404) echo "There is no stored history." ;;
        *) echo "Cannot fetch the history: HTTP $answer"; exit 3 ;;
      esac
  artifacts:
    when: always
    expose_as: Model evaluation
    paths: [report/]
    reports:
      junit: report/junit.xml
    expire_in: 90 days

nightly-evaluation:
  extends: .cmreport
  # Only the default branch, so that an experiment cannot become the baseline.
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE =~ /^(schedule|web)$/
  # Each job works on its own copy of the history, so two at once would lose a run.
  resource_group: cmreport-history
  script:
    # Add the commands that write predictions.csv here.
    - |
      if [ "$FIRST_RUN" = yes ]; then set -- --first-run; else set --; fi
      status=0
      cmreport run nightly.yaml --out report --label "pipeline-$CI_PIPELINE_IID" "$@" || status=$?
      if [ "$status" = 0 ] && [ -n "$PIN" ]; then cmreport history nightly.yaml pin previous "$PIN" || pinning=$?; fi
      # Exit 1 means that a gate blocks. That night is stored too.
      if [ "$status" -le 1 ]; then registry --fail --upload-file history/runs.sqlite || exit 3; fi
      exit "${pinning:-$status}"

# The request's page shows the gates as tests, and links to the report. Nothing is stored.
merge-request-evaluation:
  extends: .cmreport
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # Add the commands that write predictions.csv here.
    - cmreport run nightly.yaml --out report --no-record
