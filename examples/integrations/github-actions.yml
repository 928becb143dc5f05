# Copy this to .github/workflows/terraform.yml. It plans what a pull request
# changes, comments, and applies exactly that plan when the pull request is merged.
#
# Add the secret BUNDLE_KEY, a long random text, and the credentials of your
# backend and providers. Anyone who can read the repository can download its
# artifacts, so those that hold secrets are encrypted with that key.
name: terraform

on:
  pull_request:
    types: [opened, synchronize, reopened, closed]

permissions:
  contents: read

env:
  ROOT: . # the root module
  TFCLOSURE_VERSION: latest # pin it
  TERRAFORM_VERSION: 1.15.5 # a plan is applied only by the version that made it

jobs:
  plan:
    if: github.event.action != 'closed'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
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
      - name: Plan
        run: |
          terraform -chdir="$ROOT" init -input=false
          tfclosure plan --chdir "$ROOT" --changed "origin/$GITHUB_BASE_REF" --with-dependents \
            --bundle plan.bundle --markdown >"$RUNNER_TEMP/plan.md"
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
    if: github.event.pull_request.merged == true
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
    # Each job has a ledger of its own, so applies take turns. With a shared TFCLOSURE_LEDGER, drop this and add --wait.
    concurrency: terraform-apply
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
          tfclosure apply --chdir "$ROOT" "$RUNNER_TEMP/plan.bundle" --confirm-scope --markdown >>"$GITHUB_STEP_SUMMARY"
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
