package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	ctyjson "github.com/zclconf/go-cty/cty/json"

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
	// Planned has the values of the plan's variables, as its JSON gives them.
	Planned map[string]json.RawMessage
	// Offered may have others too, which are passed over. Among the Required they are an error, unless the plan had them so.
	Offered, Required []Var
}

// renewed returns the ephemeral values among vars, and the first of vars that would give the plan another value.
func (w *Workspace) renewed(ctx context.Context, renewal Renewal, earlier, vars []Var) (renewed []Var, other string, err error) {
	isEphemeral := func(name string) bool { return slices.Contains(renewal.Ephemeral, name) }
	differing := map[string]string{} // by the variable, since the last assignment wins
	for _, v := range vars {
		if v, err = w.read(ctx, v); err != nil {
			return nil, "", err
		}
		v.Kept = v.File != "" // only a part of it counts
		renewed = append(renewed, Filter([]Var{v}, isEphemeral)...)
		isNew := !slices.ContainsFunc(earlier, func(was Var) bool { return was.Argument() == v.Argument() })
		for name, readings := range readingsOf(v) {
			planned, isDeclared := renewal.Planned[name]
			isPlanned := func(reading json.RawMessage) bool { return sameJSON(reading, planned) }
			isPassedOver := isEphemeral(name) || !isDeclared && v.File != "" // as by the engines
			if delete(differing, name); isNew && !isPassedOver && !slices.ContainsFunc(readings, isPlanned) {
				differing[name] = cmp.Or(v.File, v.Name)
			}
		}
	}
	return renewed, cmp.Or(slices.Sorted(maps.Values(differing))...), nil
}

// readingsOf returns the values that v may give each variable. By its type, a -var is a string or an expression.
func readingsOf(v Var) map[string][]json.RawMessage {
	readings := map[string][]json.RawMessage{}
	if v.File == "" {
		text, _ := json.Marshal(v.Value) // a string always encodes
		readings[v.Name] = []json.RawMessage{text}
		v = Var{File: "var.tfvars", Value: v.Name + " = (\n" + v.Value + "\n)\n"}
	}
	assigned, _ := syntax.ParseValues(&syntax.File{Name: v.File, Src: []byte(v.Value)}) // what does not parse assigns nothing
	for name, argument := range assigned {
		var text json.RawMessage
		if value, problems := argument.Expr.Value(nil); !problems.HasErrors() {
			text, _ = ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // without it, the value counts as another
		}
		readings[name] = append(readings[name], text)
	}
	return readings
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y ctyjson.SimpleJSONValue
	return x.UnmarshalJSON(a) == nil && y.UnmarshalJSON(b) == nil && x.RawEquals(y.Value)
}
