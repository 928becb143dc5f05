package gitfs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strings"
	"sync"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
)

// blobReader reads files through one git process, which it starts when it is first needed.
type blobReader struct {
	ctx context.Context
	dir string

	mu       sync.Mutex
	closed   bool
	failure  error // the first
	process  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
	stderr   bytes.Buffer
	nonce    string
}

func (b *blobReader) read(object, name string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, fs.ErrClosed
	}
	data, err := b.request(object, name)
	if err == nil {
		return data, nil
	}
	b.stop()
	failure := diag.Errorf(diag.RevisionNotUsable, "git cannot give the file %s: %w", name, err).
		WithDetail(strings.TrimSpace(b.stderr.String())).WithFix("in a partial clone, run git fetch origin %s", object)
	b.failure = cmp.Or[error](b.failure, failure)
	return nil, failure
}

// request asks for a file, and then for an object that cannot exist. With filters git announces
// the size from before they ran, so only the second answer shows where the first one ends.
func (b *blobReader) request(object, name string) ([]byte, error) {
	if b.process == nil {
		if err := b.start(); err != nil {
			return nil, err
		}
	}
	if _, err := fmt.Fprintf(b.requests, "%s %s\n%s -\n", object, strings.ReplaceAll(name, "\n", "?"), b.nonce); err != nil {
		return nil, err
	}
	end := []byte("\n" + b.nonce + " missing\n")
	var answer []byte
	for !bytes.HasSuffix(answer, end) {
		line, err := b.answers.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		answer = append(answer, line...)
	}
	header, data, _ := bytes.Cut(bytes.TrimSuffix(answer, end), []byte("\n"))
	if !bytes.HasPrefix(header, []byte(object+" blob ")) {
		return nil, errors.New("the repository lacks its content")
	}
	return data, nil
}

func (b *blobReader) start() error {
	process := gitrepo.Command(b.ctx, b.dir, "cat-file", "--batch", "--filters")
	b.stderr.Reset()
	process.Stderr = &b.stderr
	requests, err := process.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	b.process, b.requests = process, requests
	b.answers = bufio.NewReaderSize(answers, 64<<10)
	// No reference can have such a name, so git neither looks for it nor fetches it.
	b.nonce = "?" + rand.Text()
	return nil
}

// stop lets the process end. Any failure of it has shown in a request already.
func (b *blobReader) stop() {
	if b.process == nil {
		return
	}
	_ = b.requests.Close()
	_ = b.process.Wait()
	b.process = nil
}

func (b *blobReader) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
	b.closed = true
	return b.failure
}
