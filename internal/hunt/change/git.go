package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/proc"
)

// repository runs git without writing to the user's.
type repository struct {
	top string
	env []string
}

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	out, err := proc.Output(ctx, proc.Command{Args: append([]string{"git"}, args...), Dir: r.top, Env: r.env})
	return string(out), err
}

func (r repository) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, args...)
	return strings.TrimRight(out, "\r\n"), err
}

func openRepository(ctx context.Context, dir string) (repository, error) {
	top, err := repository{top: dir}.line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return repository{}, fmt.Errorf("this needs a git repository: %w", err)
	}
	top, err = filepath.EvalSymlinks(top)
	return repository{top: top}, err
}

const shallowMend = "This clone is shallow. Run git fetch --unshallow, or give actions/checkout the input fetch-depth: 0"

func (r repository) mergeBase(ctx context.Context, ref string) (string, error) {
	commit, err := r.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	problem := fmt.Sprintf("git knows no commit %q", ref)
	if err == nil {
		problem = fmt.Sprintf("git finds no commit that HEAD and %q share", ref)
		commit, err = r.line(ctx, "merge-base", commit, "HEAD")
	}
	if err == nil || ctx.Err() != nil {
		return commit, err
	}
	if isShallow, _ := r.line(ctx, "rev-parse", "--is-shallow-repository"); isShallow == "true" {
		return "", fmt.Errorf("%s. %s", problem, shallowMend)
	}
	if _, err := r.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", "origin/"+ref); err == nil {
		return "", fmt.Errorf("%s; try origin/%s", problem, ref)
	}
	return "", errors.New(problem)
}

// changedFiles returns those that differ from a commit, committed or not, from the top.
func (r repository) changedFiles(ctx context.Context, base string) ([]string, error) {
	// git diff refreshes the index, so it gets a copy.
	scratch, remove, err := proc.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	index, err := r.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return nil, err
	}
	copied := filepath.Join(scratch, "index")
	if err := copyWithTime(index, copied); err != nil {
		return nil, err
	}
	r.env = []string{"GIT_INDEX_FILE=" + copied}
	tracked, err := r.git(ctx, "-c", "core.splitIndex=false", "diff", "--name-only", "--no-renames", "-z", base, "--")
	if err != nil {
		return nil, err
	}
	untracked, err := r.git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	files := strings.FieldsFunc(tracked+untracked, func(r rune) bool { return r == 0 })
	slices.Sort(files)
	return slices.Compact(files), err
}

// copyWithTime keeps the time of an index, by which git notices a file that was edited
// in the same instant.
func copyWithTime(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	return errors.Join(err, os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
