# Copy this to .gitlab-ci.yml. It keeps the state in GitLab, so the root module
# needs an empty block: terraform { backend "http" {} }
#
# A merge request and the default branch plan what is pending, and the manual job applies exactly
# that plan. Add a nightly schedule, which says whether the branch is applied, and what has drifted.
default:
  image: $CI_REGISTRY_IMAGE/tools:latest # yours, with terraform and tfclosure
  before_script:
    - terraform init -input=false
  cache:
    key: proofs
    paths: [.tfclosure/cache/proofs]
    when: always

variables:
  TF_HTTP_ADDRESS: $CI_API_V4_URL/projects/$CI_PROJECT_ID/terraform/state/default
  TF_HTTP_LOCK_ADDRESS: $TF_HTTP_ADDRESS/lock
  TF_HTTP_LOCK_METHOD: POST
  TF_HTTP_UNLOCK_ADDRESS: $TF_HTTP_ADDRESS/lock
  TF_HTTP_UNLOCK_METHOD: DELETE
  # From the environment, the token is not written down, and each job can use its own.
  TF_HTTP_USERNAME: gitlab-ci-token
  TF_HTTP_PASSWORD: $CI_JOB_TOKEN

review:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - tfclosure plan --pending --markdown >plan.md
  artifacts:
    when: always
    expose_as: plan
    paths: [plan.md]

plan:
  stage: build
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
  script:
    - tfclosure plan --pending --bundle plan.bundle
  artifacts:
    access: none # the bundle holds secrets
    expire_in: 1 week
    paths: [plan.bundle]

apply:
  stage: deploy
  needs: [plan]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
      when: manual
  # Applies take turns at the state's lock anyway. In a group they wait without a runner.
  resource_group: terraform
  script:
    - tfclosure apply plan.bundle --confirm-scope
  after_script:
    - tfclosure state recover --wait
  artifacts:
    when: on_failure
    access: maintainer # a result that could not be committed, with its secrets
    paths: [.tfclosure/applies]

nightly:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - tfclosure plan --pending --detailed-exitcode --markdown >nightly.md || unapplied=$?
    - tfclosure drift --detailed-exitcode --markdown >>nightly.md
    - exit "${unapplied:-0}"
  artifacts:
    when: always
    paths: [nightly.md]
