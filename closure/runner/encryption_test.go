//go:build unix

package runner_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

const passphrase = "long enough to be a passphrase"

// encrypting returns encryption settings, in which targets says what is encrypted.
func encrypting(passphrase, targets string) string {
	return fmt.Sprintf(`
key_provider "pbkdf2" "key" {
  passphrase    = %s
  iterations    = 200000
  hash_function = "sha256"
}
method "aes_gcm" "users" { keys = key_provider.pbkdf2.key }
%s
`, passphrase, targets)
}

const (
	statesEncrypted = "state { method = method.aes_gcm.users }\n"
	plansEncrypted  = "plan { method = method.aes_gcm.users }\n"
)

func inTerraformBlock(settings string) string {
	return "terraform {\nencryption {" + settings + "}\n}\n"
}

// encryptedRig searches the disk for a value of the state at every step, and at every line of the engine.
type encryptedRig struct {
	*applyRig
	planted string // the configuration has it only in lower case
	hidden  []string
}

func encryptedRigFor(t *testing.T, settings string) *encryptedRig {
	planted := "PLANTED" + rand.Text() // tests share the directory of the sandboxes
	return &encryptedRig{planted: planted, hidden: []string{planted}, applyRig: applyRigFor(t, "tofu", settings+
		applyData("a", fmt.Sprintf("input = upper(%q)", strings.ToLower(planted)))+
		applyData("b", "input = terraform_data.a.output", applyRuns("echo ${self.input}"))+
		applyData("other"))}
}

func (rig *encryptedRig) runner() *runner.Runner {
	options := rig.options
	options.Progress = func(runner.Event) { rig.search() }
	r, err := runner.New(rig.t.Context(), options)
	require.NoError(rig.t, err)
	return r
}

func (rig *encryptedRig) search() {
	sandboxes, _ := filepath.Glob(filepath.Join(os.TempDir(), "tfclosure-*"))
	for _, top := range append(sandboxes, rig.Dir) {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			// Closing a file drops this process's lock on it. Those that hold locks are empty.
			if info, statErr := os.Lstat(path); err == nil && statErr == nil && entry.Type().IsRegular() && info.Size() > 0 {
				content, _ := os.ReadFile(path) // files come and go
				rig.holdsNothing(path, content)
			}
			return nil
		})
	}
}

func (rig *encryptedRig) holdsNothing(name string, content []byte) {
	if archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content))); err == nil {
		content, _ = fs.ReadFile(archive, "tfplan")
	} else if zipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		content, _ = io.ReadAll(zipped)
	}
	for _, text := range rig.hidden {
		assert.False(rig.t, bytes.Contains(content, []byte(text)), "%s holds %s", name, text)
	}
}

// ledgerHoldsNothing closes the ledger to read its files.
func (rig *encryptedRig) ledgerHoldsNothing() {
	require.NoError(rig.t, rig.closer.Close())
	content, err := os.ReadFile(rig.location)
	require.NoError(rig.t, err)
	rig.holdsNothing("the ledger", content)
	rig.useLedger(rig.location)
}

func (rig *encryptedRig) save(request runner.Request) *runner.Result {
	request.Save = true
	planned, err := rig.runner().Plan(rig.t.Context(), request)
	require.NoError(rig.t, err)
	stored, err := rig.ledger.StoredPlan(rig.t.Context(), planned.Run.ID)
	require.NoError(rig.t, err)
	described, err := runner.ReadBundle(bytes.NewReader(journal.Bundle(stored)))
	require.NoError(rig.t, err)
	require.Nil(rig.t, described.Plan(), "the stored plan can be read without a key")
	rig.holdsNothing("the stored plan", stored)
	return planned
}

func TestEncryptedStateStaysEncrypted(t *testing.T) {
	t.Parallel()
	const throughLocals = "variable \"key\" {}\nlocals {\n  first = var.key\n  key = local.first\n}\n"
	const inJSON = `{"key_provider": {"pbkdf2": {"key": {"passphrase": "${local.key}", "iterations": 200000, "hash_function": "sha256"}}},
		"method": {"aes_gcm": {"users": {"keys": "${key_provider.pbkdf2.key}"}}}, "state": {"method": "method.aes_gcm.users"}}`
	enforced := "state {\nmethod = method.aes_gcm.users\nenforced = true\n}\n" + plansEncrypted
	for name, c := range map[string]struct{ config, env string }{
		"enforced, in the configuration":  {config: inTerraformBlock(encrypting("local.key", enforced))},
		"only the state, in the variable": {env: encrypting("local.key", statesEncrypted)},
		"in JSON, on a remote backend":    {env: inJSON, config: new(applyServer).backend(t, true)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := encryptedRigFor(t, throughLocals+c.config)
			rig.hidden = append(rig.hidden, passphrase+rig.planted[7:])
			rig.options.Env = []string{"TF_ENCRYPTION=" + c.env}
			rig.options.Vars = []runner.Var{{Name: "key", Value: rig.hidden[1]}}
			native := func(args ...string) {
				cmd := rig.Command(append(args, "-var=key="+rig.hidden[1])...)
				cmd.Env = append(cmd.Environ(), rig.options.Env...)
				out, err := cmd.CombinedOutput()
				require.NoError(t, err, string(out))
			}
			native("init")

			first := applyTo("terraform_data.a")
			_, err := rig.runner().Apply(t.Context(), first, applyConfirmed)
			require.NoError(t, err)
			second := applyTo("terraform_data.b")
			second.Verify = true
			applied, err := rig.runner().ApplySpec(t.Context(), rig.save(second).Spec, applyConfirmed)
			require.NoError(t, err)
			assert.Equal(t, []string{"terraform_data.a", "terraform_data.b"}, applyNames(applied.Applied.Inventory()))

			native("plan", "-detailed-exitcode", "-target=terraform_data.b")
			rig.search()
			rig.ledgerHoldsNothing()
		})
	}
}

func TestAPipedPassphraseNeverReachesTheDisk(t *testing.T) {
	t.Parallel()
	rig := encryptedRigFor(t, "variable \"key\" {}\n"+inTerraformBlock(encrypting("var.key", statesEncrypted)))
	key := passphrase + rand.Text()
	rig.hidden = append(rig.hidden, key)
	rig.Run("init", "-var=key="+key)
	rig.options.Vars, rig.options.Stdin = []runner.Var{{File: "-"}}, strings.NewReader(fmt.Sprintf("key = %q\n", key))
	applied, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.NoError(t, err)
	assert.True(t, applied.Committed)
}

func TestAnEncryptedBundleNeedsTheUsersKey(t *testing.T) {
	t.Parallel()
	for name, targets := range map[string]string{"states": statesEncrypted, "only plans": plansEncrypted} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := encryptedRigFor(t, "variable \"key\" {}\n"+inTerraformBlock(encrypting("var.key", targets)))
			request := applyTo("terraform_data.a")
			request.Vars = []runner.Var{{Name: "key", Value: passphrase}}
			planned := rig.save(request)
			stored, err := rig.ledger.StoredPlan(t.Context(), planned.Run.ID)
			require.NoError(t, err)
			bundle, err := runner.ReadBundle(bytes.NewReader(journal.Bundle(stored)))
			require.NoError(t, err)
			rig.hidden = []string{passphrase}
			rig.ledgerHoldsNothing()

			rig.hidden = nil
			rig.useLedger(filepath.Join(t.TempDir(), "other.db"))
			for _, env := range [][]string{nil, {"TF_VAR_key=wrong, but long enough"}} {
				rig.options.Env = env
				_, err = rig.runner().ApplyBundle(t.Context(), bundle, applyConfirmed)
				require.ErrorIs(t, err, diag.EncryptedState)
			}
			rig.options.Env = []string{"TF_VAR_key=" + passphrase}
			_, err = rig.runner().ApplyBundle(t.Context(), bundle, applyConfirmed)
			require.NoError(t, err)
			assert.Equal(t, []string{"terraform_data.a"}, rig.inventory())
		})
	}
}

func TestAnEncryptedResultIsRecovered(t *testing.T) {
	t.Parallel()
	rig := encryptedRigFor(t, inTerraformBlock(encrypting(strconv.Quote(passphrase), statesEncrypted)))
	require.ErrorContains(t, rig.process("kill", runner.Applied).Run(), "killed")
	rig.search()
	assert.Empty(t, rig.recover(runner.RecoverOptions{}).Remaining)
	rig.search()
	rig.settled("-target=terraform_data.a")
}

func TestAPlainStateIsEncryptedByItsFirstCommit(t *testing.T) {
	t.Parallel()
	const migrating = "method \"unencrypted\" \"old\" {}\nstate {\nmethod = method.aes_gcm.users\nfallback { method = method.unencrypted.old }\n}\n"
	settings := inTerraformBlock(encrypting(strconv.Quote(passphrase), migrating))
	rig := applyRigAfter(t, "tofu", applyData("a"), settings+applyData("a")+applyData("b"))
	rig.apply(applyTo("terraform_data.b"))
	assert.NotContains(t, string(rig.Read("terraform.tfstate")), "terraform_data")
	rig.settled()

	rig.configure(applyData("a"))
	_, err := rig.runner().Plan(t.Context(), applyTo("terraform_data.a"))
	require.ErrorIs(t, err, diag.EncryptedState, "the settings are gone")
}

func TestASliceReadsAnEncryptedRemoteState(t *testing.T) {
	t.Parallel()
	key := strconv.Quote(passphrase)
	upstream := enginetest.Applied(t, "tofu", enginetest.Files{"main.tf": inTerraformBlock(encrypting(key, statesEncrypted)) + `output "name" { value = "shared" }`})
	reading := inTerraformBlock(encrypting("local.key", "remote_state_data_sources {\ndefault { method = method.aes_gcm.users }\n}\n"))
	rig := applyRigFor(t, "tofu", reading+applyData("a", "input = data.terraform_remote_state.up.outputs.name")+fmt.Sprintf(`
		locals { key = %s }
		data "terraform_remote_state" "up" {
		  backend = "local"
		  config  = { path = %q }
		}`, key, upstream.Path("terraform.tfstate")))
	_, err := rig.runner().ApplySpec(t.Context(), rig.save(applyTo("terraform_data.a")), applyConfirmed) // which reads it again
	require.NoError(t, err)
	assert.Contains(t, string(rig.Read("terraform.tfstate")), `"shared"`)
	rig.settled()
}

func TestAFailedEncryptedRunRecordsNoValue(t *testing.T) {
	t.Parallel()
	settings := "variable \"key\" {}\n" + inTerraformBlock(encrypting("var.key", statesEncrypted))
	rig := encryptedRigFor(t, settings+applyData("fails", applyRuns("echo ${terraform_data.a.output}; false")))
	rig.hidden = append(rig.hidden, passphrase+rig.planted[7:])
	request := applyTo("terraform_data.fails")
	request.Vars = []runner.Var{{Name: "key", Value: rig.hidden[1]}}
	failed, err := rig.runner().Apply(t.Context(), request, applyConfirmed)
	require.ErrorContains(t, err, rig.planted)
	assert.Equal(t, lifecycle.Failed, failed.Run.Status)
	_, err = rig.runner().Retry(t.Context(), failed.Run.ID)
	require.ErrorContains(t, err, "variables were not stored")

	rig.options.Engine = "terraform"
	_, err = rig.runner().Apply(t.Context(), request, applyConfirmed)
	require.Error(t, err)
	rig.options.Engine = "tofu"
	rig.configure(settings + "resource {")
	_, err = rig.runner().Apply(t.Context(), request, applyConfirmed)
	require.ErrorIs(t, err, diag.InvalidConfig)
	rig.ledgerHoldsNothing()
}

func TestEncryptionChoosesOpenTofu(t *testing.T) {
	t.Parallel()
	enginetest.Need(t, "terraform")
	settings := encrypting(strconv.Quote(passphrase), statesEncrypted)
	for _, c := range []struct{ config, env string }{{config: inTerraformBlock(settings)}, {env: settings}} {
		rig := encryptedRigFor(t, c.config)
		rig.options.Engine, rig.options.Env = "", []string{"TF_ENCRYPTION=" + c.env}
		rig.apply(applyTo("terraform_data.a"))
		rig.search()
		rig.ledgerHoldsNothing()
		cached, err := filepath.Glob(rig.Path(".tfclosure/cache/*"))
		require.NoError(t, err)
		require.NotEmpty(t, cached)
		for _, name := range cached {
			assert.NotContains(t, string(rig.Read(".tfclosure/cache/"+filepath.Base(name))), passphrase)
		}
	}
}

// The samples are an apply of testdata/encrypted/main.tf, as a bundle and as the journal of a process that was killed.
func TestSamplesOfTheEncryptedFormats(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "tofu", string(applySample(t, "encrypted/main.tf")))
	bundle, err := runner.ReadBundle(bytes.NewReader(applySample(t, "encrypted/sample.bundle")))
	require.NoError(t, err)
	bundle, err = rig.runner().Decrypt(t.Context(), bundle)
	require.NoError(t, err)
	assert.Equal(t, bundle.Spec().Changes.Changes, bundle.Plan().Summary().Changes)

	require.NoError(t, os.CopyFS(rig.Path(".tfclosure/applies/sample"), os.DirFS("testdata/encrypted/journal")))
	assert.Empty(t, rig.recover(runner.RecoverOptions{}).Remaining)
	rig.settled()
}
