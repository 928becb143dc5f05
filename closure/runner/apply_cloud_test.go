package runner_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// cloudService is as much of the API behind the cloud and remote backends as one workspace needs.
type cloudService struct {
	t *testing.T
	sync.Mutex
	mode   string
	locked bool
	state  []byte
}

func (s *cloudService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.Lock()
	defer s.Unlock()
	w.Header().Set("TFP-API-Version", "2.6")
	workspace := fmt.Sprintf(`{"type":"workspaces","id":"ws-1","attributes":{"name":"prod","execution-mode":%q,`+
		`"terraform-version":"latest","permissions":{"can-queue-run":true}}}`, s.mode)
	data := workspace
	switch last := path.Base(r.URL.Path); last {
	case "ping":
		w.WriteHeader(http.StatusNoContent)
		return
	case "entitlement-set":
		data = `{"type":"entitlement-sets","id":"org-1","attributes":{"operations":true,"state-storage":true}}`
	case "workspaces":
		data = "[" + workspace + "]"
	case "prod", "ws-1":
	case "lock", "unlock":
		if s.locked == (last == "lock") {
			w.WriteHeader(http.StatusConflict)
			return
		}
		s.locked = last == "lock"
	case "current-state-version":
		if s.state == nil {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		data = `{"type":"state-versions","id":"sv-1","attributes":{"hosted-state-download-url":"http://` + r.Host + `/state"}}`
	case "state":
		_, _ = w.Write(s.state)
		return
	case "state-versions":
		var version struct {
			Data struct{ Attributes struct{ State []byte } }
		}
		if json.Unmarshal(body, &version) != nil || version.Data.Attributes.State == nil {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, `{"errors":[{"status":"422","title":"param is missing or the value is empty: state"}]}`)
			return
		}
		assert.True(s.t, s.locked, "the service takes a state only under the lock")
		s.state, data = version.Data.Attributes.State, `{"type":"state-versions","id":"sv-1"}`
	default:
		assert.Equal(s.t, http.MethodGet, r.Method, "nothing may be started at %s", r.URL.Path)
		w.WriteHeader(http.StatusNotFound)
		return
	}
	_, _ = io.WriteString(w, `{"data":`+data+`}`)
}

func TestAWorkspaceIsAppliedOnlyWhereItExecutes(t *testing.T) {
	t.Parallel()
	for engine, block := range map[string]string{"terraform": "cloud", "tofu": `backend "remote"`} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			service := &cloudService{t: t, mode: "local"}
			server := httptest.NewServer(service)
			t.Cleanup(server.Close)
			settings := filepath.Join(t.TempDir(), "cli.tfrc")
			require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, `
				disable_checkpoint = true
				host "localhost" { services = { "tfe.v2" = %[1]q, "tfe.v2.1" = %[1]q, "state.v2" = %[1]q } }
				credentials "localhost" { token = "made-up" }`, server.URL+"/api/v2/"), 0o600))
			rig := applyRigOn(t, enginetest.New(t, engine, enginetest.Files{"main.tf": "terraform {\n" + block + ` {
				hostname     = "localhost"
				organization = "acme"
				workspaces { name = "prod" }
			}` + "\n}\n" + applyData("a") + applyData("b", "input = terraform_data.a.id") + applyData("c")}))
			rig.options.Env = []string{"TF_CLI_CONFIG_FILE=" + settings}
			initialise := rig.Command("init")
			initialise.Env = append(initialise.Env, rig.options.Env...)
			out, err := initialise.CombinedOutput()
			require.NoError(t, err, "%s", out)

			_, err = rig.runnerAt(runner.Applying, func() { assert.True(t, service.is(func() bool { return service.locked })) }).
				Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
			require.NoError(t, err)
			assert.Equal(t, []string{"terraform_data.a"}, rig.inventory())
			saved := rig.save(applyTo("terraform_data.b"))

			require.False(t, service.is(func() bool { service.mode = "remote"; return service.locked }))
			_, planErr := rig.runner().Plan(t.Context(), applyTo("terraform_data.b"))
			_, applyErr := rig.runner().ApplySpec(t.Context(), saved, applyConfirmed)
			for _, err := range []error{planErr, applyErr} {
				require.ErrorIs(t, err, diag.RemoteExecution)
				assert.ErrorContains(t, err, engine+" apply -target=terraform_data.b")
			}
		})
	}
}

func (s *cloudService) is(check func() bool) bool {
	s.Lock()
	defer s.Unlock()
	return check()
}
