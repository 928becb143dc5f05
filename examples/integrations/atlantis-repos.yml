# Add this to the server's repos.yaml. The server needs tfclosure on its PATH, and
# --checkout-strategy=merge, by which a clone has the base branch to compare with.
#
# Give the server TFCLOSURE_LEDGER too, as a file on its data volume. Atlantis
# deletes a pull request's clone, and all clones must share their reservations.
repos:
  - id: /.*/
    workflow: tfclosure

workflows:
  tfclosure:
    plan:
      steps:
        - env: &engine
            name: TFCLOSURE_ENGINE
            command: command -v "terraform$ATLANTIS_TERRAFORM_VERSION" || echo terraform
        - env: &workspace
            name: TF_WORKSPACE
            command: echo "$WORKSPACE"
        - init
        - run: tfclosure plan --changed "origin/$BASE_BRANCH_NAME" --with-dependents --bundle "$PLANFILE" --plan-json "$SHOWFILE"
    policy_check:
      steps:
        # The usual step "show" is left out. The engine cannot read a bundle, and the plan has written its JSON.
        - policy_check
    apply:
      steps:
        - env: *engine
        - env: *workspace
        - run: |
            tfclosure apply "$PLANFILE" --confirm-scope --wait
            status=$?
            tfclosure state recover --wait || exit
            [ "$status" != 0 ] || rm "$PLANFILE"
            exit "$status"
