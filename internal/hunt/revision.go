package hunt

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/proc"
)

// opener is runner.Open or runner.OpenEmpty.
type opener func(context.Context, runner.Options) (*runner.Workspace, error)

// openRevision opens the same tests as they are at a git revision.
func openRevision(ctx context.Context, tests runner.Options, revision string, open opener) (w *runner.Workspace, closeIt func(), err error) {
	// The same path each time lets Go's build cache serve.
	dir, _ := filepath.Abs(tests.Dir)
	scratch, remove, err := proc.StableTempDir("against " + dir)
	if err != nil {
		return nil, nil, err
	}
	if tests.Dir, err = checkOut(ctx, tests.Dir, revision, scratch); err == nil {
		w, err = open(ctx, tests)
	}
	if err != nil {
		remove()
		return nil, nil, err
	}
	return w, func() {
		w.Close()
		remove()
	}, nil
}

// checkOut copies a revision into scratch, and returns the folder there that
// corresponds to dir. An index file of its own leaves the user's git state alone.
func checkOut(ctx context.Context, dir, revision, scratch string) (string, error) {
	git := func(dir string, args ...string) (string, error) {
		out, err := proc.Output(ctx, proc.Command{
			Args: append([]string{"git"}, args...), Dir: dir,
			Env: []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")},
		})
		return strings.TrimRight(string(out), "\r\n"), err
	}
	out, err := git(dir, "rev-parse", "--show-toplevel", "--show-prefix", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return "", err
	}
	lines := strings.Split(out, "\n")
	top, prefix, tree, old := lines[0], lines[1], lines[2], filepath.Join(scratch, "old")
	for _, args := range [][]string{{"read-tree", tree}, {"checkout-index", "--all", "--prefix=" + filepath.ToSlash(old) + "/"}} {
		if _, err := git(top, append([]string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"}, args...)...); err != nil {
			return "", err
		}
	}
	return filepath.Join(old, prefix), os.MkdirAll(filepath.Join(old, prefix), 0o700)
}
