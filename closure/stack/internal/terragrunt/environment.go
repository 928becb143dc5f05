package terragrunt

// The environment is unknown, but the files say what it can be. With
//
//	inputs = jsondecode(read_tfvars_file("../${get_env("STAGE")}.tfvars"))
//
// and the files dev.tfvars and prod.tfvars, the unit is read three times: for dev, for prod, and for a stage
// that is neither. An edit to one variable in prod.tfvars then changes one input, and not all.

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// environment holds the results that are assumed for calls of get_env, by the operation that stands for each.
type environment map[string]string

const environmentPrefix = "get_env "

// Read reads the unit in dir. It returns one for each module that the engine may be given, and local ones first.
func (r *Reader) Read(dir string) (units []*Unit) {
	const maxEnvironments = 64
	environments := []environment{{}}
	for i := 0; i < len(environments); i++ {
		run := r.newReading(dir, environments[i])
		found := run.units()
		if len(environments)+len(run.cases) > maxEnvironments {
			found[0].Err = diag.Errorf(diag.InputTooLarge, "its paths fit more than %d environments", maxEnvironments)
			return found[:1]
		}
		for _, value := range slices.Sorted(maps.Keys(run.cases)) {
			narrower := maps.Clone(run.environment)
			narrower[run.deciding] = value
			environments = append(environments, narrower)
		}
		if run.lacksInclude && len(run.cases) > 0 { // Terragrunt would fail
			continue
		}
		for _, u := range found {
			u.Settings["get_env"] = run.setting(eval.Unknown(fmt.Sprint(run.environment)))
			if same := slices.IndexFunc(units, u.hasSameFiles); same >= 0 {
				units[same].merge(u)
			} else {
				units = append(units, u)
			}
		}
	}
	slices.SortStableFunc(units, func(a, b *Unit) int { return cmp.Compare(a.rank(), b.rank()) })
	return units
}

func (s Source) rank() int {
	switch {
	case s.IsGuess:
		return 2
	case s.IsRemote:
		return 1
	}
	return 0
}

func (r *reading) getEnv(arguments []*eval.Value) *eval.Value {
	operation := environmentPrefix
	for _, argument := range arguments {
		written, isKnown := textOf(argument)
		if !isKnown {
			return nil
		}
		operation += strconv.Quote(written)
	}
	if value, isAssumed := r.environment[operation]; isAssumed {
		return text(value)
	}
	return eval.Unknown(operation)
}

// leaveToCases reports whether one call of get_env decides a path. The unit is then read again for each file that fits, and here none does.
func (c *config) leaveToCases(path *eval.Value) bool {
	const maxCases = 16
	call := path.Hole()
	if !strings.HasPrefix(call, environmentPrefix) || c.deciding != "" && c.deciding != call {
		return false
	}
	var values []string
	for _, written := range path.Patterns() {
		p, isInside := snapshot.Locate(c.dir, written)
		before, after, _ := strings.Cut(p, pattern.Any)
		_, rest, _ := strings.Cut(written, pattern.Any)
		if pattern.Prefix(written) == "" || pattern.IsLiteral(p) || !pattern.IsLiteral(after) || strings.Contains(rest, "..") || c.Files.IsAbsent(p) {
			return false
		}
		if !isInside {
			continue
		}
		for _, name := range c.Files.Find(p) {
			values = append(values, name[len(before):max(len(before), len(name)-len(after))])
		}
	}
	if len(values) > maxCases {
		return false
	}
	c.deciding = call
	for _, value := range values {
		c.cases[value] = true
	}
	return true
}

func (u *Unit) hasSameFiles(other *Unit) bool {
	return u.Source == other.Source && slices.Equal(u.VarFiles, other.VarFiles) && maps.EqualFunc(u.Generated, other.Generated, bytes.Equal)
}

// merge adds what the unit is in another environment.
func (u *Unit) merge(other *Unit) {
	if u.Err == nil {
		u.Err = other.Err
	}
	u.Files, u.Includes = append(u.Files, other.Files...), append(u.Includes, other.Includes...)
	u.Reads, u.Backends = append(u.Reads, other.Reads...), append(u.Backends, other.Backends...)
	u.Dependencies = append(u.Dependencies, other.Dependencies...)
	mergeSettings(u.Inputs, other.Inputs)
	mergeSettings(u.Settings, other.Settings)
}

func mergeSettings(settings, others map[string]Setting) {
	for name := range others {
		if _, found := settings[name]; !found {
			settings[name] = Setting{}
		}
	}
	both := func(a, b eval.Sum) eval.Sum { return sha256.Sum256(append(a[:], b[:]...)) }
	for name, s := range settings {
		other := others[name]
		if s.Digest == (eval.Sum{}) || other.Digest == (eval.Sum{}) || !s.Constant.RawEquals(other.Constant) {
			s.Constant = cty.DynamicVal
		}
		s.Digest, s.Mocks = both(s.Digest, other.Digest), both(s.Mocks, other.Mocks)
		s.Mentions, s.Outputs = slices.Concat(s.Mentions, other.Mentions), slices.Concat(s.Outputs, other.Outputs)
		slices.Sort(s.Mentions)
		s.Mentions = slices.Compact(s.Mentions)
		settings[name] = s
	}
}
