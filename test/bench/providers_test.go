//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/awstest"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
	"github.com/tfclosure/tfclosure/plan"
)

// contest is one plan, made by the engine alone and by tfclosure.
type contest struct {
	dir, command, cache string
	env                 []string
	initArgs            []string
	selector            string
	vars                []string
}

func newContest(b *testing.B, cloud *awstest.Cloud, dir, selector string) *contest {
	c := &contest{dir: dir, command: filepath.Join(b.TempDir(), "tfclosure"), cache: b.TempDir(), selector: selector}
	c.env = append(cloud.Environment(), "XDG_CACHE_HOME="+c.cache)
	out, err := exec.Command("go", "build", "-o", c.command, "../../cmd/tfclosure").CombinedOutput()
	require.NoError(b, err, "%s", out)
	return c
}

func (c *contest) cmd(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.dir, c.env
	return cmd
}

func (c *contest) native(engine string) *exec.Cmd {
	return c.cmd(engine, append([]string{"plan", "-lock=false", "-out=native.tfplan", "-target=" + c.selector}, prefixed("-var=", c.vars)...)...)
}

func (c *contest) scoped(engine string) *exec.Cmd {
	return c.cmd(c.command, append([]string{"plan", "--json", "--engine", engine, "--target", c.selector}, prefixed("--var=", c.vars)...)...)
}

func prefixed(prefix string, texts []string) (all []string) {
	for _, text := range texts {
		all = append(all, prefix+text)
	}
	return all
}

func run(b *testing.B, cmd *exec.Cmd) []byte {
	b.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(b, err, "%s\n%.2000s%.2000s", cmd, &stderr, out)
	return out
}

// cost holds the wall and processor times of one kind of work.
type cost struct{ wall, cpu series }

// measure runs commands one after the other, and returns the output of the last.
func (c *cost) measure(b *testing.B, commands ...*exec.Cmd) (out []byte) {
	cpu := 0.0
	c.wall.time(func() {
		for _, cmd := range commands {
			out = run(b, cmd)
			cpu += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		}
	})
	c.cpu = append(c.cpu, cpu)
	return out
}

func (c *cost) report(b *testing.B, name string) {
	b.ReportMetric(c.wall.median(), name+"-s")
	b.ReportMetric(c.cpu.median(), name+"-cpu-s")
}

func (c *contest) initialise(b *testing.B, engine string) {
	require.NoError(b, os.RemoveAll(filepath.Join(c.dir, ".terraform")))
	require.NoError(b, os.RemoveAll(filepath.Join(c.dir, ".terraform.lock.hcl")))
	run(b, c.cmd(engine, append([]string{"init"}, c.initArgs...)...))
}

// onEachEngine hands Terraform's state on to OpenTofu, which spares a second apply.
func (c *contest) onEachEngine(b *testing.B) {
	for _, engine := range []string{"terraform", "tofu"} {
		b.Run(engine, func(b *testing.B) {
			c.initialise(b, engine)
			c.compete(b, engine)
		})
	}
}

// compete lets the sides take turns, so that a change in the machine's speed meets both.
func (c *contest) compete(b *testing.B, engine string) {
	var native, show, cold, warm cost
	for b.Loop() {
		native.measure(b, c.native(engine))
		nativeJSON := show.measure(b, c.cmd(engine, "show", "-json", "native.tfplan"))
		require.NoError(b, os.RemoveAll(c.cache))
		require.NoError(b, os.RemoveAll(filepath.Join(c.dir, ".tfclosure")))
		cold.measure(b, c.scoped(engine))
		requireSameChanges(b, nativeJSON, warm.measure(b, c.scoped(engine)))
	}
	native.report(b, "native")
	show.report(b, "show")
	cold.report(b, "cold")
	warm.report(b, "warm")
	b.ReportMetric(peakMegabytes(b, c.native(engine)), "native-MB")
	b.ReportMetric(peakMegabytes(b, c.scoped(engine)), "warm-MB")
	require.NoError(b, os.RemoveAll(c.cache))
	b.ReportMetric(peakMegabytes(b, c.scoped(engine)), "cold-MB")
}

func requireSameChanges(b *testing.B, nativeJSON, report []byte) {
	native, err := plan.Parse(nativeJSON)
	require.NoError(b, err)
	var want, got []string
	for change := range native.Mutations() {
		want = append(want, change.Address().String())
	}
	var scoped struct{ Changes []struct{ Address string } }
	require.NoError(b, json.Unmarshal(report, &scoped))
	for _, change := range scoped.Changes {
		got = append(got, change.Address)
	}
	require.NotEmpty(b, want)
	require.ElementsMatch(b, want, got)
}

// BenchmarkProviders is run by scripts/bench-providers.
func BenchmarkProviders(b *testing.B) {
	b.Run("aws", func(b *testing.B) {
		c := newContest(b, awstest.New(b), enginetest.New(b, "terraform", estate.AWS()).Dir, estate.ServiceTarget)
		c.initialise(b, "terraform")
		run(b, c.cmd("terraform", "apply", "-auto-approve", "-parallelism=30"))
		c.vars = []string{"release=v2"}
		c.onEachEngine(b)
	})
	b.Run("stack", func(b *testing.B) {
		cloud, repository := awstest.New(b), b.TempDir()
		require.NoError(b, os.CopyFS(repository, os.DirFS("../awsweek/testdata")))
		c := newContest(b, cloud, filepath.Join(repository, "envs", "prod"), "module.mailer")
		cloud.Send(b, http.MethodPut, "state", nil, nil)
		c.initArgs = []string{"-backend-config=bucket=state"}
		c.initialise(b, "terraform")
		run(b, c.cmd("terraform", "apply", "-auto-approve", "-parallelism=30"))
		// moto drops the tags that come with a new bucket.
		run(b, c.cmd("terraform", "apply", "-auto-approve", "-target=module.assets"))

		w := enginetest.Workspace{T: b, Dir: c.dir}
		w.Write(enginetest.Files{"services.tf": strings.Replace(string(w.Read("services.tf")), "{ metrics = 9090 }", "{ metrics = 9090, health = 8081 }", 1)})
		c.onEachEngine(b)
	})
	b.Run("kubernetes", func(b *testing.B) {
		newContest(b, awstest.New(b), enginetest.New(b, "terraform", estate.Kubernetes()).Dir, estate.ServiceTarget).onEachEngine(b)
	})
}

// BenchmarkWholeOnAWS checks everything, and then only what is pending. It is run by scripts/bench-providers.
func BenchmarkWholeOnAWS(b *testing.B) {
	c := newContest(b, awstest.New(b), enginetest.New(b, "terraform", estate.AWS()).Dir, "")
	c.initialise(b, "terraform")
	run(b, c.cmd("terraform", "apply", "-auto-approve", "-parallelism=30"))
	var full, drift, cold, warm cost
	for b.Loop() {
		full.measure(b, c.cmd("terraform", "plan", "-out=native.tfplan"), c.cmd("terraform", "show", "-json", "native.tfplan"))
		drift.measure(b, c.cmd(c.command, "drift", "--json"))
		require.NoError(b, os.RemoveAll(filepath.Join(c.dir, ".tfclosure")))
		cold.measure(b, c.cmd(c.command, "plan", "--json", "--pending"))
		warm.measure(b, c.cmd(c.command, "plan", "--json", "--pending"))
	}
	full.report(b, "full")
	drift.report(b, "drift")
	cold.report(b, "cold")
	warm.report(b, "warm")
}

// BenchmarkApply plans and applies one change. It is run by scripts/bench-providers.
func BenchmarkApply(b *testing.B) {
	c := newContest(b, awstest.New(b), enginetest.New(b, "terraform", estate.AWS()).Dir, estate.ServiceTarget)
	c.initialise(b, "terraform")
	run(b, c.cmd("terraform", "apply", "-auto-approve", "-parallelism=30"))
	releases := 1
	// apply changes the release, and requires that the state then has the new one.
	apply := func(b *testing.B, spent *cost, program string, args ...string) {
		releases++
		release := fmt.Sprintf("release-%d-of-the-benchmark", releases)
		spent.measure(b, c.cmd(program, append(args, "--var=release="+release)...))
		state, err := os.ReadFile(filepath.Join(c.dir, "terraform.tfstate"))
		require.NoError(b, err)
		require.True(b, bytes.Contains(state, []byte(release)), "%s has not applied the change", program)
	}
	for _, engine := range []string{"terraform", "tofu"} {
		b.Run(engine, func(b *testing.B) {
			c.initialise(b, engine)
			scoped := []string{"apply", "--confirm-scope", "--engine", engine, "--target", c.selector}
			var native, first, warm cost
			apply(b, new(cost), engine, "apply", "-auto-approve", "-target="+c.selector) // this engine takes the state over
			apply(b, &first, c.command, scoped...)
			for b.Loop() {
				apply(b, &native, engine, "apply", "-auto-approve", "-target="+c.selector)
				apply(b, &warm, c.command, scoped...)
			}
			native.report(b, "native")
			first.report(b, "first")
			warm.report(b, "warm")
			b.ReportMetric(native.wall.median()/warm.wall.median(), "warm-times-faster")
			b.ReportMetric(native.cpu.median()/warm.cpu.median(), "warm-times-less-cpu")
		})
	}
}
