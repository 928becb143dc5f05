package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// An ephemeral value is never stored. With
//
//	token  = "s3cr3t"    # ephemeral
//	region = "eu"
//
// a saved plan keeps a copy of this file that has only the region, and its apply must be given the token again.

// Filter returns the variables that are chosen. A file must have its content, and keeps only their assignments.
func Filter(vars []Var, isChosen func(name string) bool) (kept []Var) {
	for _, v := range vars {
		isKept := v.File == "" && isChosen(v.Name)
		if v.File != "" {
			v.Value, isKept = filterFile(v, isChosen)
		}
		if isKept {
			kept = append(kept, v)
		}
	}
	return kept
}

func filterFile(v Var, isChosen func(name string) bool) (content string, hasAny bool) {
	file := &syntax.File{Name: v.File, Src: []byte(v.Value)}
	if file.HoldsJSONValues() {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(file.Src, &members) // the engine refuses what does not parse
		maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return !isChosen(name) })
		text, _ := json.Marshal(members) // they have just been decoded
		return string(text), len(members) > 0
	}
	assigned, _ := syntax.ParseValues(file) // likewise
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(assigned)) {
		if isChosen(name) {
			text.Write(assigned[name].SrcRange.SliceBytes(file.Src))
			text.WriteByte('\n')
		}
	}
	return text.String(), text.Len() > 0
}

// Values returns every source of variables but the environment, each file with its content, the strongest last.
func (s *Setup) Values() ([]Var, error) {
	var values []Var
	for _, name := range s.autoVarFiles() {
		content, err := s.readWhole(name)
		if err != nil {
			return nil, unreadable(name, err)
		}
		values = append(values, Var{File: name, Value: content})
	}
	return append(values, s.Vars...), nil
}

// IsGiven reports whether the environment or the values set a variable.
func (s *Setup) IsGiven(values []Var, variable string) bool {
	_, exported := s.Given().Environment[variable]
	return exported || len(Filter(values, func(name string) bool { return name == variable })) > 0
}

// Renewal is what an apply may add to the variables of a saved plan.
type Renewal struct {
	// Ephemeral names the variables that may be given again.
	Ephemeral []string
	// Offered may have others too, which are passed over. Among the Required they are an error, unless the plan had them so.
	Offered, Required []Var
}

// renewed returns the ephemeral values among vars, and the first of vars that sets anything else and is new.
func (w *Workspace) renewed(ctx context.Context, ephemeral []string, earlier, vars []Var) (renewed []Var, other string, err error) {
	isEphemeral := func(name string) bool { return slices.Contains(ephemeral, name) }
	for _, v := range vars {
		if v, err = w.read(ctx, v); err != nil {
			return nil, "", err
		}
		v.Kept = v.File != "" // only a part of it counts
		renewed = append(renewed, Filter([]Var{v}, isEphemeral)...)
		isNew := !slices.ContainsFunc(earlier, func(was Var) bool { return was.Argument() == v.Argument() })
		if isNew && len(Filter([]Var{v}, func(name string) bool { return !isEphemeral(name) })) > 0 {
			other = cmp.Or(other, v.File, v.Name)
		}
	}
	return renewed, other, nil
}
