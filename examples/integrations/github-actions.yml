# Copy this to .github/workflows/terraform.yml. It plans what is pending in a pull request,
# comments, and applies exactly that plan when it is merged into the default branch.
# Each night it says whether that branch is applied, and what has drifted.
#
# Add the secret BUNDLE_KEY, a long random text, and the credentials of your
# backend and providers. Anyone who can read the repository can download its
# artifacts, so those that hold secrets are encrypted with that key.
name: terraform

on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
  schedule:
    - cron: 17 3 * * *

permissions:
  contents: read

env:
  ROOT: . # the root module
  TFCLOSURE_VERSION: latest # pin it
  TERRAFORM_VERSION: 1.15.5 # a plan is applied only by the version that made it

jobs:
  plan:
    if: github.event_name == 'pull_request' && github.event.action != 'closed'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: ${{ env.TERRAFORM_VERSION }}
          terraform_wrapper: false
      - name: Install
        run: go install "github.com/tfclosure/tfclosure/cmd/tfclosure@$TFCLOSURE_VERSION"
      - uses: actions/cache/restore@v4
        with:
          path: ${{ env.ROOT }}/.tfclosure/cache/proofs
          key: proofs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: proofs-
      - name: Plan
        run: |
          terraform -chdir="$ROOT" init -input=false
          tfclosure plan --chdir "$ROOT" --pending --bundle plan.bundle --markdown >"$RUNNER_TEMP/plan.md"
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: ${{ env.ROOT }}/.tfclosure/cache/proofs
          key: proofs-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Encrypt the bundle
        env:
          BUNDLE_KEY: ${{ secrets.BUNDLE_KEY }}
        run: |
          : "${BUNDLE_KEY:?add this secret to the repository}"
          openssl enc -aes-256-cbc -pbkdf2 -pass env:BUNDLE_KEY -in "$ROOT/plan.bundle" -out "$RUNNER_TEMP/plan.bundle.enc"
      - uses: actions/upload-artifact@v4
        with:
          name: plan-${{ github.event.pull_request.number }}-${{ github.event.pull_request.head.sha }}
          path: ${{ runner.temp }}/plan.bundle.enc
          retention-days: 14
          overwrite: true
      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none

  apply:
    if: github.event.pull_request.merged == true && github.event.pull_request.base.ref == github.event.repository.default_branch
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.merge_commit_sha }}
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: ${{ env.TERRAFORM_VERSION }}
          terraform_wrapper: false
      - name: Install
        run: go install "github.com/tfclosure/tfclosure/cmd/tfclosure@$TFCLOSURE_VERSION"
      - name: Fetch the plan that was reviewed
        env:
          GH_TOKEN: ${{ github.token }}
          BUNDLE_KEY: ${{ secrets.BUNDLE_KEY }}
          ARTIFACT: plan-${{ github.event.pull_request.number }}-${{ github.event.pull_request.head.sha }}
        run: |
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=$ARTIFACT" --jq '.artifacts | max_by(.created_at) | .workflow_run.id')
          gh run download "${run:?the last commit of the pull request has no plan}" --name "$ARTIFACT" --dir "$RUNNER_TEMP"
          openssl enc -d -aes-256-cbc -pbkdf2 -pass env:BUNDLE_KEY -in "$RUNNER_TEMP/plan.bundle.enc" -out "$RUNNER_TEMP/plan.bundle"
      - name: Apply
        run: |
          terraform -chdir="$ROOT" init -input=false
          tfclosure apply --chdir "$ROOT" "$RUNNER_TEMP/plan.bundle" --confirm-scope --lock-timeout 1h --markdown >>"$GITHUB_STEP_SUMMARY"
      - name: Recover
        if: always()
        env:
          BUNDLE_KEY: ${{ secrets.BUNDLE_KEY }}
        run: |
          tfclosure state recover --chdir "$ROOT" --wait && exit
          # The result is not in the state, and this machine is about to go.
          tar -C "$ROOT" -cz .tfclosure | openssl enc -aes-256-cbc -pbkdf2 -pass env:BUNDLE_KEY -out "$RUNNER_TEMP/uncommitted.tgz.enc"
          exit 1
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: uncommitted-${{ github.run_attempt }}
          path: ${{ runner.temp }}/uncommitted.tgz.enc
          if-no-files-found: ignore

  nightly:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: ${{ env.TERRAFORM_VERSION }}
          terraform_wrapper: false
      - name: Install
        run: go install "github.com/tfclosure/tfclosure/cmd/tfclosure@$TFCLOSURE_VERSION"
      - uses: actions/cache/restore@v4
        with:
          path: ${{ env.ROOT }}/.tfclosure/cache/proofs
          key: proofs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: proofs-
      - name: Is the default branch applied?
        run: |
          terraform -chdir="$ROOT" init -input=false
          tfclosure plan --chdir "$ROOT" --pending --detailed-exitcode --markdown >>"$GITHUB_STEP_SUMMARY"
      - name: What has drifted?
        if: ${{ !cancelled() }}
        run: tfclosure drift --chdir "$ROOT" --detailed-exitcode --markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: ${{ env.ROOT }}/.tfclosure/cache/proofs
          key: proofs-${{ github.run_id }}-${{ github.run_attempt }}
