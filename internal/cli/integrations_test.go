package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
		resource "terraform_data" "other" {}`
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
	for _, job := range []string{"plan", "apply"} {
		dir, temp := p.checkout(), t.TempDir()
		// Any other expression stands for itself, which makes it the same in both jobs.
		expand := strings.NewReplacer("${{ runner.temp }}", temp, "${{ ", "", " }}", "").Replace
		for _, step := range workflow.Jobs[job].Steps {
			env := append(p.backendEnv(), "GITHUB="+github, "RUNNER_TEMP="+temp, "GITHUB_BASE_REF=main", "GITHUB_STEP_SUMMARY="+filepath.Join(github, "summary.md"))
			for _, settings := range []map[string]string{workflow.Env, step.Env} {
				for name, value := range settings {
					env = append(env, name+"="+expand(value))
				}
			}
			switch {
			case strings.HasPrefix(step.Uses, "actions/upload-artifact") && job == "plan":
				require.NoError(t, os.Rename(expand(step.With["path"]), filepath.Join(github, expand(step.With["name"]))))
			case step.Run != "" && step.Name != "Install":
				p.script(dir, env, gh+step.Run)
			}
		}
	}
	said := p.script(github, nil, "cat comment.md summary.md")
	assert.Regexp(t, `(?s)^\*\*Plan: 0 to add, 1 to change.*"old" -> "reviewed".*Apply complete`, said)
	assert.NotContains(t, said, "terraform_data.other")
	p.requireApplied()
}

func TestGitLabRecipe(t *testing.T) {
	type job struct {
		Before    []string `yaml:"before_script"`
		Script    []string
		After     []string `yaml:"after_script"`
		Artifacts struct{ Paths []string }
	}
	ci := readRecipe[struct {
		Default, Review, Plan, Apply job
		Variables                    map[string]string
	}](t, "gitlab-ci.yml")
	p := newPipeline(t)
	runJob := func(j job, dir, token string) {
		predefined := map[string]string{"CI_API_V4_URL": p.url, "CI_PROJECT_ID": "1", "CI_JOB_TOKEN": token}
		var valueOf func(string) string
		valueOf = func(name string) string { return predefined[name] + os.Expand(ci.Variables[name], valueOf) }
		env := []string{"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + strings.TrimSpace(p.script(dir, nil, "git rev-parse origin/main"))}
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
	p.requireApplied()
}

func TestAtlantisRecipe(t *testing.T) {
	repos := readRecipe[struct {
		Workflows map[string]map[string]struct{ Steps []yaml.Node }
	}](t, "atlantis-repos.yml")
	p := newPipeline(t)
	dir := p.checkout()
	runStage := func(name string) (comment string) {
		env := append(p.backendEnv(), "WORKSPACE=default", "BASE_BRANCH_NAME=main", "ATLANTIS_TERRAFORM_VERSION=0.0.0",
			"PLANFILE="+filepath.Join(dir, "default.tfplan"), "SHOWFILE="+filepath.Join(dir, "default.json"), "TFCLOSURE_LEDGER="+p.Path("ledger.db"))
		for _, node := range repos.Workflows["tfclosure"][name].Steps {
			if node.Value == "init" {
				p.script(dir, env, "terraform init -input=false")
				continue
			}
			var step struct {
				Run string
				Env struct{ Name, Command string }
			}
			require.NoError(t, node.Decode(&step))
			if step.Run == "" {
				env = append(env, step.Env.Name+"="+strings.TrimSpace(p.script(dir, env, step.Env.Command)))
			}
			comment += p.script(dir, env, "set +e\n"+step.Run)
		}
		return comment
	}
	assert.Regexp(t, regexp.MustCompile(`(?m)^Plan: 0 to add, 1 to change, 0 to destroy\.$`), runStage("plan"))

	const rego = "package main\ndeny contains change.address if { some change in input.resource_changes }"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "policy.rego"), []byte(rego), 0o644))
	conftest := exec.Command(enginetest.Need(t, "conftest"), "test", "--policy", filepath.Join(dir, "policy.rego"), filepath.Join(dir, "default.json"))
	findings, _ := conftest.CombinedOutput() // it denies what it has found
	assert.Contains(t, string(findings), "terraform_data.app")

	assert.Contains(t, runStage("apply"), "Apply complete!")
	assert.NoFileExists(t, filepath.Join(dir, "default.tfplan"))
	p.requireApplied()
}

func TestTerragruntRecipe(t *testing.T) {
	enginetest.Need(t, "terragrunt")
	t.Parallel()
	u := &operator{t: t, Workspace: enginetest.New(t, "tofu", enginetest.Files{
		"modules/app/main.tf": `
			variable "size" { type = number }
			resource "terraform_data" "app" { input = var.size }
			resource "terraform_data" "other" {}`,
		"live/terragrunt.hcl": `
			terraform { source = "../modules/app" }
			remote_state {
			  backend  = "local"
			  generate = { path = "backend.tf", if_exists = "overwrite" }
			  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
			}
			inputs = { size = 7 }`,
	})}
	unit, env := u.Path("live"), []string{"TG=" + recipe(t, "tg-closure")}
	planned := decode(t, u.script(unit, env, `"$TG" plan --target terraform_data.app --out "$PWD/spec.json" --json`))
	require.Len(t, planned.Changes, 1)

	require.NoError(t, os.RemoveAll(filepath.Join(unit, ".terragrunt-cache")))
	assert.Contains(t, u.script(unit, env, `"$TG" apply "$PWD/spec.json" --confirm-scope`), "Apply complete!")
	assert.Equal(t, "3 2\n", u.script(unit, env, `
		"$TG" plan --detailed-exitcode >/dev/null || changes=$?
		echo 'version = 1
		default = "deny"' >deny.hcl
		"$TG" plan --policy "$PWD/deny.hcl" >/dev/null || denied=$?
		echo "$denied $changes"`), "exit statuses come through")
	assert.Regexp(t, `"value": ?7`, string(u.Read("live/terraform.tfstate")))
}
