# Add this to the server's repos.yaml. Put tfclosure-engine first on the server's PATH, under the
# name terraform, and under a name such as terraform1.15.5 for each version that a project pins.
#
# Start the server with ATLANTIS_CHECKOUT_STRATEGY=merge and ATLANTIS_AUTOMERGE=true in its environment.
# A plan then has all that was applied before it. Without them it could undo a pull request that
# is applied and not yet merged, so the first step refuses.
repos:
  - id: /.*/
    workflow: tfclosure
    # Two pull requests may hold plans for one state. An apply refuses a plan whose objects have changed.
    repo_locks:
      mode: disabled

workflows:
  tfclosure:
    plan:
      steps:
        - run: |
            [ "$ATLANTIS_CHECKOUT_STRATEGY $ATLANTIS_AUTOMERGE" = "merge true" ] ||
              { echo "Start the server with ATLANTIS_CHECKOUT_STRATEGY=merge and ATLANTIS_AUTOMERGE=true."; exit 1; }
        # Atlantis deletes a pull request's clone. Proofs, reservations and any uncommitted result stay here.
        - env: &home
            name: TFCLOSURE_HOME
            command: echo "${ATLANTIS_DATA_DIR:-$HOME/.atlantis}/tfclosure/$BASE_REPO_OWNER/$BASE_REPO_NAME/$REPO_REL_DIR"
        - env:
            name: TFCLOSURE_PENDING
            value: "1"
        - init
        - plan
    apply:
      steps:
        - env: *home
        - apply:
            extra_args: [-lock-timeout=30m]
