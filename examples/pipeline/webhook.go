package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"strings"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

const maxPayload = 25 << 20 // GitHub's own limit

type webhook struct {
	secret     []byte
	repository repository
	ledger     *ledger.Ledger
	rules      lifecycle.Workspace
}

func signature(secret, body []byte) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func (h webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPayload))
	if err != nil {
		http.Error(w, "the payload is too large or cut short", http.StatusBadRequest)
		return
	}
	if !hmac.Equal([]byte(r.Header.Get("X-Hub-Signature-256")), []byte(signature(h.secret, body))) {
		http.Error(w, "the signature does not match", http.StatusUnauthorized)
		return
	}
	var p payload
	if json.Unmarshal(body, &p) != nil {
		http.Error(w, "set the webhook's content type to application/json", http.StatusBadRequest)
		return
	}
	event, revisions := p.event(r.Header.Get("X-GitHub-Event"))
	event.Delivery = r.Header.Get("X-GitHub-Delivery")

	// Where git cannot tell what has changed, or which modules are used, any file counts.
	rules := h.rules
	if revisions != "" {
		var filesErr, modulesErr error
		event.Files, filesErr = h.repository.changed(r.Context(), revisions)
		rules.TriggerPaths, modulesErr = h.repository.moduleDirs(r.Context(), event.Commit, rules.Path)
		event.FilesIncomplete = filesErr != nil || modulesErr != nil
	}
	delivery, err := h.ledger.Deliver(r.Context(), rules, event, nil)
	if err != nil {
		log.Print(err)
		http.Error(w, "the event is not recorded; send it again", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(delivery) // the sender may have gone
}

// payload is what we need of push and pull_request events.
type payload struct {
	Ref, Before, After string
	Deleted            bool

	Action      string
	PullRequest struct{ Head, Base branch } `json:"pull_request"`
}

type branch struct {
	Ref, SHA string
	Repo     struct{ ID int64 }
}

// event returns the zero event for what is to be ignored, and the revisions whose difference counts.
func (p payload) event(name string) (event lifecycle.Event, revisions string) {
	head, base := p.PullRequest.Head, p.PullRequest.Base
	pushed, isBranch := strings.CutPrefix(p.Ref, "refs/heads/")
	switch {
	case name == "push" && isBranch && !p.Deleted:
		return lifecycle.Event{Kind: lifecycle.Push, Branch: pushed, Commit: p.After}, p.Before + ".." + p.After
	case name != "pull_request" || head.Repo.ID != base.Repo.ID: // a plan runs code, so a fork gets none
	case p.Action == "opened" || p.Action == "reopened":
		return lifecycle.Event{Kind: lifecycle.PullRequestOpened, Branch: head.Ref, Commit: head.SHA}, base.SHA + "..." + head.SHA
	case p.Action == "synchronize":
		return lifecycle.Event{Kind: lifecycle.PullRequestSynchronized, Branch: head.Ref, Commit: head.SHA}, base.SHA + "..." + head.SHA
	case p.Action == "closed":
		return lifecycle.Event{Kind: lifecycle.PullRequestClosed, Branch: head.Ref}, ""
	}
	return lifecycle.Event{}, ""
}
