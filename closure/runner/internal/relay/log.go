package relay

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"
)

// providerLog writes a provider's log where the engine would, and in the same form.
type providerLog struct {
	hclog.Logger
	file *os.File
}

// openLog discards the log unless TF_LOG_PATH names a file, as tfclosure does with the engine's own.
func openLog(env environment, startDir string) providerLog {
	silent := providerLog{Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})}
	path := env.get("TF_LOG_PATH")
	levelName := cmp.Or(env.get("TF_LOG_PROVIDER"), env.get("TF_LOG"))
	if path == "" || levelName == "" {
		return silent
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(startDir, path)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return silent // the engine says so
	}
	return providerLog{file: file, Logger: hclog.New(&hclog.LoggerOptions{
		Name:       "provider",
		Level:      cmp.Or(hclog.LevelFromString(levelName), hclog.Trace),
		Output:     file,
		JSONFormat: strings.EqualFold(cmp.Or(env.get("TF_LOG"), env.get("TF_LOG_CORE")), "JSON"),
	})}
}

func (l providerLog) close() { _ = l.file.Close() } // there may be none

// strayOutput takes what a provider prints instead of logging it.
func (l providerLog) strayOutput(stream string) io.Writer {
	return l.With("unexpected data", stream).StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn})
}

// panicTrace keeps the start of a panic from a provider's standard error, which go-plugin writes to it line by line.
type panicTrace struct{ text []byte }

func (t *panicTrace) Write(line []byte) (int, error) {
	const longest = 4 << 10
	panicking := len(t.text) > 0 || bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))
	if panicking {
		t.text = append(t.text, line[:min(len(line), longest-len(t.text))]...)
	}
	return len(line), nil
}

func (t *panicTrace) String() string {
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
}
