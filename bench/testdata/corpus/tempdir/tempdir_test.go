// A correct test with a fixed name in the temporary folder.
//
// want: nothing
package tempdir

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestSubject(t *testing.T) {
	dir := filepath.Join(os.TempDir(), "corpus-tempdir")
	create := sync.OnceValue(func() error { return os.Mkdir(dir, 0o700) })
	defer os.Remove(dir)
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			if err := create(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}
