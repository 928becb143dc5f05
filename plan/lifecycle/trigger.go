package lifecycle

import (
	"path"
	"slices"
	"strings"
)

// EventKind is what happened in a repository.
type EventKind string

// The kinds of event. Any other is ignored.
const (
	Push                    EventKind = "push"
	PullRequestOpened       EventKind = "pull-request-opened" // or reopened
	PullRequestSynchronized EventKind = "pull-request-synchronized"
	PullRequestClosed       EventKind = "pull-request-closed" // merged or not
)

// Event is a change in a repository, as a webhook reports it.
type Event struct {
	Kind EventKind
	// Delivery is the sender's name for the event, which it keeps when it sends
	// the event again. Events without one are never taken for repeats.
	Delivery string
	// Branch is the one pushed to, or the pull request's own, without refs/heads/.
	Branch string
	Commit string
	// Files are the changed paths within the repository; give both names of a rename.
	Files []string
	// FilesIncomplete says that there may be more, so any path may have changed.
	FilesIncomplete bool
}

// Reaction is what a workspace does about an event.
type Reaction string

// The reactions.
const (
	Ignore       Reaction = "ignore"
	StartPlan    Reaction = "start-plan"    // a full pipeline plan of the event's branch
	CancelBranch Reaction = "cancel-branch" // see [Run.CanceledByClosing]
)

// React decides on an event. Pushes count only on the default branch, and pull
// requests only on the others, so a fork's branch of the same name cannot cancel
// the default branch's plans or pass for it.
func (w Workspace) React(event Event) Reaction {
	onDefault := event.Branch == w.defaultBranch()
	if event.Branch == "" || onDefault != (event.Kind == Push) {
		return Ignore
	}
	switch event.Kind {
	case PullRequestClosed:
		return CancelBranch
	case Push, PullRequestOpened, PullRequestSynchronized:
		if event.FilesIncomplete || w.watchesAny(event.Files) {
			return StartPlan
		}
	}
	return Ignore
}

func (w Workspace) watchesAny(files []string) bool {
	watched := []string{rooted(w.Path)}
	for _, name := range w.TriggerPaths {
		watched = append(watched, rooted(name))
	}
	return slices.ContainsFunc(files, func(file string) bool {
		file = rooted(file)
		// A changed submodule or link shows as the directory above what is watched.
		return slices.ContainsFunc(watched, func(dir string) bool {
			return strings.HasPrefix(file, dir) || file != "/" && strings.HasPrefix(dir, file)
		})
	})
}

// rooted puts a slash at each end of a path, so that prefixes are whole names.
func rooted(name string) string {
	return strings.TrimSuffix(path.Clean("/"+strings.ReplaceAll(name, `\`, "/")), "/") + "/"
}
