package relay

// HasUnlockedProviders reports whether the engine may use other providers than the lock file names, as while one is being developed.
func HasUnlockedProviders(env []string, startDir string, openTofu bool) bool {
	return environment(env).get("TF_REATTACH_PROVIDERS") != "" || checkNoOverrides(environment(env), startDir, openTofu) != nil
}
