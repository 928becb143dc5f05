package workspace

// Var is one -var or, if File is set, one -var-file. Of several, the last wins.
type Var struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
	File  string `json:"file,omitempty"` // relative to the root module
}

// Argument returns the engine's option.
func (v Var) Argument() string {
	if v.File != "" {
		return "-var-file=" + v.File
	}
	return "-var=" + v.Name + "=" + v.Value
}

// VariableArguments returns the run's -var and -var-file options.
func (s *Setup) VariableArguments() []string {
	var args []string
	for _, v := range s.Vars {
		args = append(args, v.Argument())
	}
	return args
}
