package engine

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// Find locates the first of the named programs that exists. It passes over the stand-in, under any name.
func Find(ctx context.Context, names ...string) (Engine, error) {
	return find(ctx, names, isStandIn)
}

// FindBehind is Find for the stand-in itself, which must also pass over a wrapper that leads back to it.
// Asking costs a process. So it asks scripts, and other programs only once it is nested, as it would be in a loop.
func FindBehind(ctx context.Context, names ...string) (Engine, error) {
	mayLoop := IsNested()
	return find(ctx, names, func(program string) bool {
		return isStandIn(program) || (mayLoop || isScript(program)) && answersAsStandIn(ctx, program)
	})
}

func find(ctx context.Context, names []string, passOver func(program string) bool) (Engine, error) {
	missing := diag.Errorf(diag.EngineNotFound, "cannot find the engine %s", strings.Join(names, " or "))
	for _, name := range names {
		for _, candidate := range candidates(name) {
			program, err := exec.LookPath(candidate)
			if err == nil {
				program, err = filepath.Abs(program)
			}
			if err != nil {
				continue
			}
			if !passOver(program) {
				return identify(ctx, name, program)
			}
			missing = missing.WithDetail(program + " is " + StandInName + ", which needs the real one.")
		}
	}
	return Engine{}, missing.WithFix("install Terraform or OpenTofu on PATH").WithFix("give its path with %s", remedy.Engine)
}

// candidates returns where a program may be. Like exec.LookPath, it does not trust a relative entry of PATH.
func candidates(name string) (programs []string) {
	if filepath.Base(name) != name {
		return []string{name}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			programs = append(programs, filepath.Join(dir, name))
		}
	}
	return programs
}

func identify(ctx context.Context, name, program string) (Engine, error) {
	e := Engine{Path: program, IsWrapper: !looksLikeEngine(program)}
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case "tofu":
		e.OpenTofu = true
	case "terraform":
		// Some installations link the one name to the other.
		program, _ = filepath.EvalSymlinks(program)
		e.OpenTofu = strings.Contains(filepath.Base(program), "tofu")
	default:
		out, _ := e.Output(ctx, "version") // a failure has no output
		if e.OpenTofu = bytes.Contains(out, []byte("OpenTofu v")); !e.OpenTofu && !bytes.Contains(out, []byte("Terraform v")) {
			return Engine{}, diag.Errorf(diag.EngineNotFound, "%s does not answer as Terraform or OpenTofu would", name).WithFix("check %s", remedy.Engine)
		}
	}
	return e, nil
}

// isStandIn knows the running program, and any build of the stand-in, without starting either.
func isStandIn(program string) bool {
	own, _ := os.Executable() // without it, the build tells
	ownInfo, ownErr := os.Stat(own)
	if info, err := os.Stat(program); err == nil && ownErr == nil && os.SameFile(info, ownInfo) {
		return true
	}
	build, err := buildinfo.ReadFile(program)
	return err == nil && path.Base(build.Path) == StandInName
}

// looksLikeEngine tells the engines from the shims of version managers, which are small or have a name of their own.
func looksLikeEngine(program string) bool {
	const leastBytes = 40 << 20
	resolved, _ := filepath.EvalSymlinks(program) // then Stat fails too
	info, err := os.Stat(resolved)
	return err == nil && info.Size() >= leastBytes && HasEnginesName(resolved)
}

// HasEnginesName reports whether a program is called terraform or tofu, perhaps with a version.
func HasEnginesName(program string) bool {
	name := filepath.Base(program)
	return strings.HasPrefix(name, "terraform") || strings.HasPrefix(name, "tofu")
}

func isScript(program string) bool {
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2)) // what cannot be read is no script
	return string(start) == "#!"
}

func answersAsStandIn(ctx context.Context, program string) bool {
	out, _ := Engine{Path: program}.Output(ctx, "version", WhoAreYou) // an engine refuses the option
	return bytes.Contains(out, []byte(StandInAnswer))
}
