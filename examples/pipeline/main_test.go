package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

const secret = "webhook secret"

func send(t *testing.T, url, key, event, id, body string) (status int, delivery ledger.Delivery) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("X-Hub-Signature-256", signature([]byte(key), []byte(body)))
	request.Header.Set("X-GitHub-Event", event)
	request.Header.Set("X-GitHub-Delivery", id)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		require.NoError(t, json.NewDecoder(response.Body).Decode(&delivery))
	}
	return response.StatusCode, delivery
}

func TestFromAPushToAnAppliedChange(t *testing.T) {
	dir := t.TempDir()
	statePath := filepath.Join(dir, "prod.tfstate")
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": fmt.Sprintf(`
		terraform {
		  backend "local" { path = %q }
		}
		module "app" { source = "../modules/app" }`, statePath)})
	repo := repository(filepath.Dir(w.Dir))
	commit := func(name, content string) string {
		w.Write(enginetest.Files{name: content})
		w.Commit()
		out, err := repo.git(t.Context(), "rev-parse", "HEAD")
		require.NoError(t, err)
		return strings.TrimSpace(string(out))
	}
	module := func(version string) string {
		return commit("../modules/app/main.tf", `resource "terraform_data" "app" { input = "`+version+`" }`)
	}
	first, unrelated := module("first"), commit("../modules/unused/main.tf", "")
	second, proposed := module("second"), module("proposed")

	ctx, cancel := context.WithCancel(t.Context())
	urls, done := make(chan string, 1), make(chan error, 1)
	go func() {
		defer close(urls)
		done <- serve(ctx, []string{"-port=0", "-repository", string(repo), "-path=root", "-dir", dir}, secret, func(url string) { urls <- url })
	}()
	defer func() {
		cancel()
		assert.NoError(t, <-done)
	}()
	url := <-urls
	l, closer, err := ledgerdb.Open(t.Context(), filepath.Join(dir, "ledger.db"))
	require.NoError(t, err)
	defer closer.Close()
	reaches := func(id lifecycle.ID, status lifecycle.Status) {
		t.Helper()
		var run lifecycle.Run
		require.Eventually(t, func() bool {
			run, _ = l.Run(t.Context(), id)
			return run.Status == status || run.Status == lifecycle.Failed
		}, 2*time.Minute, 20*time.Millisecond)
		require.Equal(t, status, run.Status, run.Reason)
	}
	push := func(before, after string) string {
		return fmt.Sprintf(`{"ref":"refs/heads/main","before":%q,"after":%q}`, before, after)
	}
	pull := func(action string, fromRepository int) string {
		return fmt.Sprintf(`{"action":%q,"pull_request":{"head":{"ref":"topic","sha":%q,"repo":{"id":%d}},"base":{"ref":"main","sha":%q,"repo":{"id":1}}}}`,
			action, proposed, fromRepository, second)
	}

	status, _ := send(t, url, "another secret", "push", "0", push(unrelated, second))
	assert.Equal(t, http.StatusUnauthorized, status)
	status, _ = send(t, url, secret, "push", "0", "payload=…")
	assert.Equal(t, http.StatusBadRequest, status)
	for _, ignored := range [][2]string{{"ping", "{}"}, {"push", push(first, unrelated)}, {"pull_request", pull("opened", 2)}, {"pull_request", pull("labeled", 1)}} {
		_, delivery := send(t, url, secret, ignored[0], "1", ignored[1])
		assert.Equal(t, lifecycle.Ignore, delivery.Reaction, ignored)
	}

	_, pushed := send(t, url, secret, "push", "2", push(unrelated, second))
	reaches(pushed.Run, lifecycle.Applied)
	_, repeated := send(t, url, secret, "push", "2", push(unrelated, second))
	assert.True(t, repeated.Repeated)

	_, opened := send(t, url, secret, "pull_request", "3", pull("opened", 1))
	reaches(opened.Run, lifecycle.Planned)
	_, closed := send(t, url, secret, "pull_request", "4", pull("closed", 1))
	assert.Equal(t, []lifecycle.ID{opened.Run}, closed.Canceled)

	state, err := os.ReadFile(statePath)
	require.NoError(t, err)
	assert.Contains(t, string(state), `"second"`)
	inventory, err := l.Inventory(t.Context(), "default")
	require.NoError(t, err)
	assert.Equal(t, "[module.app.terraform_data.app]", fmt.Sprint(inventory.Addresses))
}

func TestItNeedsASecret(t *testing.T) {
	assert.ErrorContains(t, serve(t.Context(), nil, "", nil), "WEBHOOK_SECRET")
}
