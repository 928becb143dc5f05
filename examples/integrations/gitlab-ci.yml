# Copy this to .gitlab-ci.yml. It keeps the state in GitLab, so the root module
# needs an empty block: terraform { backend "http" {} }
#
# A merge request plans what it changes. The default branch plans everything, and
# its manual job applies exactly that plan.
default:
  image: $CI_REGISTRY_IMAGE/tools:latest # yours, with terraform, tfclosure and git
  before_script:
    - terraform init -input=false

variables:
  GIT_DEPTH: "0"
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
    - tfclosure plan --changed "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --with-dependents --markdown >plan.md
  artifacts:
    when: always
    expose_as: plan
    paths: [plan.md]

plan:
  stage: build
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - tfclosure plan --bundle plan.bundle
  artifacts:
    access: none # the bundle holds secrets
    expire_in: 1 week
    paths: [plan.bundle]

apply:
  stage: deploy
  needs: [plan]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  # Each job has a ledger of its own, so applies take turns.
  resource_group: terraform
  script:
    - tfclosure apply plan.bundle --confirm-scope
  after_script:
    - tfclosure state recover --wait
  artifacts:
    when: on_failure
    access: maintainer # a result that could not be committed, with its secrets
    paths: [.tfclosure/applies]
