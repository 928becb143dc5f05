package diag

// Codes for lint findings.
const (
	RedundantDependsOn        Code = "redundant-depends-on"
	WholeModuleDependsOn      Code = "whole-module-depends-on"
	DeferredDataSource        Code = "deferred-data-source"
	RecordedCycle             Code = "recorded-cycle"
	HiddenDependency          Code = "hidden-dependency"
	CreateBeforeDestroySpread Code = "create-before-destroy-spreads"
	ProtectedInBlastRadius    Code = "protected-in-blast-radius"
)
