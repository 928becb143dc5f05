package cli

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// These tests run the commands of the files in examples/integrations. They stand in for the services themselves.

func recipe(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "examples", "integrations", name))
	require.NoError(t, err)
	return path
}

func readRecipe[T any](t *testing.T, name string) (parsed T) {
	text, err := os.ReadFile(recipe(t, name))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &parsed))
	return parsed
}

// stateServer is GitLab's API for one state, which takes any job's token.
type stateServer struct {
	mu          sync.Mutex
	state, lock []byte
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, _ := io.ReadAll(r.Body) // an engine that has gone is noticed elsewhere
	isLock := strings.HasSuffix(r.URL.Path, "/lock")
	switch _, token, _ := r.BasicAuth(); {
	case !strings.HasPrefix(token, "token-"):
		w.WriteHeader(http.StatusUnauthorized)
	case isLock && r.Method == http.MethodDelete:
		s.lock = nil
	case isLock && s.lock != nil:
		w.WriteHeader(http.StatusConflict)
		_, _ = w.Write(s.lock)
	case isLock:
		s.lock = body
	case r.Method == http.MethodPost:
		s.state = body
	case s.state == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		_, _ = w.Write(s.state)
	}
}

func (s *stateServer) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.state)
}

// pipeline is a repository whose branch main is applied, and whose branch change edits one of two resources.
type pipeline struct {
	*operator
	backend *stateServer
	url     string
}

func newPipeline(t *testing.T) pipeline {
	const config = `
		terraform {
		  backend "http" {}
		}
		resource "terraform_data" "app" { input = "old" }
		resource "terraform_data" "other" { input = "untouched" }`
	p := pipeline{operator: newOperator(t, config), backend: &stateServer{}}
	server := httptest.NewServer(p.backend)
	t.Cleanup(server.Close)
	p.url = server.URL
	p.Write(enginetest.Files{"next": strings.Replace(config, "old", "reviewed", 1)})
	p.script(p.Dir, p.backendEnv(), `
		export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.test GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.test
		git init -q -b main && git add main.tf && git commit -qm base
		terraform init && terraform apply -auto-approve
		git checkout -qb change && mv next main.tf && git commit -qam change`)
	return p
}

func (p pipeline) backendEnv() []string {
	return []string{"TF_HTTP_ADDRESS=" + p.url + "/projects/1/terraform/state/default", "TF_HTTP_USERNAME=u", "TF_HTTP_PASSWORD=token-0"}
}

// script runs a step that must succeed, and returns its standard output.
func (u *operator) script(dir string, env []string, script string) string {
	u.t.Helper()
	var log strings.Builder
	cmd := u.shell("set -e\n" + script)
	cmd.Dir, cmd.Stderr = dir, &log
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.Output()
	require.NoError(u.t, err, "%s\n%s%s", script, out, &log)
	return string(out)
}

// checkout returns a fresh clone of the branch change, as each job gets.
func (p pipeline) checkout() string {
	dir := p.t.TempDir()
	p.script(p.Dir, []string{"CLONE=" + dir}, `git clone -q --branch change . "$CLONE"`)
	return dir
}

func (p pipeline) requireApplied() {
	assert.Contains(p.t, p.backend.text(), "reviewed")
	p.script(p.Dir, p.backendEnv(), "terraform plan -detailed-exitcode")
}

func TestGitHubWorkflowIsValid(t *testing.T) {
	out, err := exec.Command(enginetest.Need(t, "actionlint"), recipe(t, "github-actions.yml")).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// gh keeps comments and artifacts in $GITHUB.
const gh = `gh() {
  case "$1 $2" in
    "pr comment") cp "$5" "$GITHUB/comment.md" ;;
    "run download") cp "$GITHUB/$5" "$7/plan.bundle.enc" ;;
    "api repos/"*) echo 1 ;;
    *) return 1 ;;
  esac
}
`

func TestGitHubRecipe(t *testing.T) {
	enginetest.Need(t, "openssl")
	workflow := readRecipe[struct {
		Env  map[string]string
		Jobs map[string]struct {
			Steps []struct {
				Name, Uses, Run string
				Env, With       map[string]string
			}
		}
	}](t, "github-actions.yml")
	p, github := newPipeline(t), t.TempDir()
	runJob := func(job, onFailure string) {
		dir, temp := p.checkout(), t.TempDir()
		// Any other expression stands for itself, which makes it the same in all jobs.
		expand := strings.NewReplacer("${{ runner.temp }}", temp, "${{ env.ROOT }}", dir, "${{ ", "", " }}", "").Replace
		for _, step := range workflow.Jobs[job].Steps {
			env := append(p.backendEnv(), "GITHUB="+github, "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+filepath.Join(github, "summary.md"))
			for _, settings := range []map[string]string{workflow.Env, step.Env} {
				for name, value := range settings {
					env = append(env, name+"="+expand(value))
				}
			}
			switch path, cache := expand(step.With["path"]), filepath.Join(github, "cache"); {
			case strings.HasPrefix(step.Uses, "actions/upload-artifact") && job == "plan":
				require.NoError(t, os.Rename(path, filepath.Join(github, expand(step.With["name"]))))
			case strings.HasPrefix(step.Uses, "actions/cache/restore"):
				_ = os.CopyFS(path, os.DirFS(cache)) // the first job finds none
			case strings.HasPrefix(step.Uses, "actions/cache/save"):
				require.NoError(t, errors.Join(os.RemoveAll(cache), os.CopyFS(cache, os.DirFS(path))))
			case step.Run != "" && step.Name != "Install":
				p.script(dir, env, gh+strings.TrimSpace(step.Run)+onFailure)
			}
		}
	}
	runJob("nightly", ` || echo "Failed with $?" >>"$GITHUB_STEP_SUMMARY"`)
	assert.Regexp(t, `(?s)"old" -> "reviewed".*Failed with 2`, p.script(github, nil, "cat summary.md; rm summary.md"))
	runJob("plan", "")
	runJob("apply", "")
	said := p.script(github, nil, "cat comment.md summary.md")
	assert.Regexp(t, `(?s)Plan: 0 to add, 1 to change.*"old" -> "reviewed".*Apply complete`, said)
	assert.NotContains(t, said, "terraform_data.other")
	p.requireApplied()
	runJob("nightly", "")
}

func TestGitLabRecipe(t *testing.T) {
	type job struct {
		Before    []string `yaml:"before_script"`
		Script    []string
		After     []string `yaml:"after_script"`
		Artifacts struct{ Paths []string }
	}
	ci := readRecipe[struct {
		Default, Review, Plan, Apply, Nightly job
		Variables                             map[string]string
	}](t, "gitlab-ci.yml")
	p := newPipeline(t)
	runJob := func(j job, dir, token string) {
		predefined := map[string]string{"CI_API_V4_URL": p.url, "CI_PROJECT_ID": "1", "CI_JOB_TOKEN": token}
		var valueOf func(string) string
		valueOf = func(name string) string { return predefined[name] + os.Expand(ci.Variables[name], valueOf) }
		var env []string
		for name := range ci.Variables {
			env = append(env, name+"="+valueOf(name))
		}
		p.script(dir, env, strings.Join(append(ci.Default.Before, j.Script...), "\n"))
		p.script(dir, env, strings.Join(j.After, "\n"))
	}
	review, plan, apply := p.checkout(), p.checkout(), p.checkout()
	runJob(ci.Review, review, "token-1")
	assert.Contains(t, p.script(review, nil, "cat "+ci.Review.Artifacts.Paths[0]), `"old" -> "reviewed"`)
	runJob(ci.Plan, plan, "token-2")
	for _, name := range ci.Plan.Artifacts.Paths {
		require.NoError(t, os.Rename(filepath.Join(plan, name), filepath.Join(apply, name)))
	}
	runJob(ci.Apply, apply, "token-3")
	runJob(ci.Nightly, p.checkout(), "token-4")
	p.requireApplied()
}

// asTerraform starts a script in which the stand-in is installed under the engine's name.
const asTerraform = `ln -sf tfclosure-engine "$(dirname "$(command -v tfclosure-engine)")/terraform"; hash -r; `

// atlantisSteps has the command lines of the steps that Atlantis has built in.
var atlantisSteps = map[string]string{
	"init":  "terraform init -input=false -upgrade",
	"plan":  `terraform workspace show && terraform plan -input=false -refresh -out "$PLANFILE"`,
	"apply": `terraform apply -input=false $EXTRA_ARGS "$PLANFILE"`,
}

func TestAtlantisRecipe(t *testing.T) {
	repos := readRecipe[struct {
		Workflows map[string]map[string]struct{ Steps []yaml.Node }
	}](t, "atlantis-repos.yml")
	p, data := newPipeline(t), t.TempDir()
	runStage := func(dir, name string) (comment string) {
		env := append(p.backendEnv(), "ATLANTIS_DATA_DIR="+data, "BASE_REPO_OWNER=team", "BASE_REPO_NAME=live", "REPO_REL_DIR=.", "PLANFILE="+filepath.Join(dir, "default.tfplan"))
		for _, node := range repos.Workflows["tfclosure"][name].Steps {
			var step struct {
				Run   string
				Env   struct{ Name, Value, Command string }
				Apply struct {
					Extra []string `yaml:"extra_args"`
				}
			}
			builtIn := node.Value
			if builtIn == "" {
				require.NoError(t, node.Decode(&step))
				builtIn = node.Content[0].Value
			}
			switch builtIn {
			case "run":
				assert.Contains(t, p.script(dir, env, "! ("+step.Run+")"), "Start the server with")
				p.script(dir, append(env, "ATLANTIS_CHECKOUT_STRATEGY=merge", "ATLANTIS_AUTOMERGE=true"), step.Run)
			case "env":
				env = append(env, step.Env.Name+"="+step.Env.Value+strings.TrimSpace(p.script(dir, env, step.Env.Command)))
			default:
				comment += p.script(dir, append(env, "EXTRA_ARGS="+strings.Join(step.Apply.Extra, " ")), asTerraform+atlantisSteps[builtIn])
			}
		}
		return comment
	}
	first, second := p.checkout(), p.checkout()
	p.script(second, nil, "git checkout -q main && sed s/untouched/second/ main.tf >next && mv next main.tf")
	for _, dir := range []string{first, second} {
		assert.Regexp(t, `Plan:.*0 to add, 1 to change, 0 to destroy\.`, runStage(dir, "plan"))
	}

	const rego = "package main\ndeny contains change.address if { some change in input.resource_changes }"
	require.NoError(t, os.WriteFile(filepath.Join(first, "policy.rego"), []byte(rego), 0o644))
	enginetest.Need(t, "conftest")
	findings := p.script(first, p.backendEnv(), asTerraform+"terraform show -json default.tfplan >default.json; ! conftest test --policy policy.rego default.json")
	assert.Contains(t, findings, "terraform_data.app")

	for _, dir := range []string{first, second} {
		assert.Contains(t, runStage(dir, "apply"), "Apply complete! Resources: 0 added, 1 changed")
	}
	assert.Regexp(t, `(?s)reviewed.*second`, p.backend.text())
	assert.NoDirExists(t, filepath.Join(second, ".tfclosure"))
}
