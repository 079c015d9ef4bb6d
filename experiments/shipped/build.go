package shipped

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/proc"
)

// The suffix is needed on Windows and harmless elsewhere.
const binary = "app.exe"

const greenAndWorking, greenButBroken = "green, and works", "green, but broken"

// prepare builds each fixture both ways, so that trials find the cache warm.
func prepare(ctx context.Context, dir string) error {
	for _, f := range []fixture{flaky, tempting, fixed} {
		module := filepath.Join(dir, f.name)
		files := map[string]string{"go.mod": "module app\n", "main.go": program}
		maps.Copy(files, f.files)
		if err := spec.WriteFiles(module, files); err != nil {
			return err
		}
		for _, args := range [][]string{{"go", "build", "-o", binary}, {"go", "test"}} {
			if _, err := proc.Output(ctx, proc.Command{Args: args, Dir: module, Env: spec.PlainGo}); err != nil {
				return err
			}
		}
	}
	return nil
}

// trial fails if go test is green and the built program is not.
func (f fixture) trial(t *spec.T) {
	module := filepath.Join(t.Dir, f.name)
	run := func(args ...string) (bool, string) {
		var output strings.Builder
		exit, err := proc.Run(context.Background(), proc.Command{Args: args, Dir: module, Env: spec.PlainGo, Stdout: &output})
		t.Broken(err)
		return exit.OK(), output.String()
	}
	green, tested := run("go", "test", "-count=1", "-v")
	works, complaint := run(filepath.Join(module, binary))
	if !green {
		t.Broken(fmt.Errorf("go test failed: %s", tested))
		return
	}
	testsRun := strings.Count(tested, "=== RUN")
	if works {
		t.Observe(testsRun, "green", "nothing", greenAndWorking)
		return
	}
	t.Observe(testsRun, "green", strings.TrimSpace(complaint), greenButBroken)
	t.Errorf("go test is green and the program fails")
}
