// Package stack reads a repository of root modules, and says which of them, and which
// of their blocks, a change can affect. It needs no init, no state and no engine.
//
// A root is a directory with a backend, a provider configuration or a terragrunt.hcl
// that is not just a module of others, or a unit that a stack of Terragrunt generates.
// A [Link] leads from an output of one root to the blocks of
// another that read it, through terraform_remote_state, tfe_outputs or Terragrunt.
//
// [Load] finds the roots and links of one version of a repository. [Affected] compares two
// versions. It starts from the blocks that differ, follows what depends on them to their
// root's outputs, and goes on along the links of those outputs alone.
//
// A root is affected unless all that it may read is known and unchanged. A link whose state
// is not known counts for every root that it might mean, and a root that cannot be
// read is wholly affected by any difference. Neither is an error, so neither hides the other roots.
//
// There is no transaction across states. A root sees the old outputs of
// those that it reads until they are applied, so plan and apply stage by stage.
//
// Package gitfs gives the two versions from a git repository.
package stack
