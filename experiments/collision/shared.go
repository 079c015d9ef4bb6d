package collision

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// inParallel runs two tests, GOMAXPROCS of them at a time, as go test does.
func inParallel(t *spec.T, fileName func() string) {
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for test := range 2 {
		wg.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			testSaveAndLoad(t, fileName(), fmt.Sprint("report ", test))
		})
	}
	wg.Wait()
}

func testSaveAndLoad(t *spec.T, name, want string) {
	defer os.Remove(name)
	if t.Broken(os.WriteFile(name, []byte(want), 0o600)) {
		return
	}
	t.Work(20 * time.Microsecond)
	if got, _ := os.ReadFile(name); string(got) != want {
		t.Errorf("saved %q, loaded %q", want, got)
	}
}
