//go:build !linux

package tree

// Without inotify nothing is known of what happened, so every folder is compared.
type (
	watcher struct{}
	watch   struct{}
)

func newWatcher() *watcher        { return &watcher{} }
func (*watcher) newWatch() *watch { return &watch{} }
func (*watcher) close()           {}
func (*watch) add(*entry, string) {}
func (*watch) events() events     { return events{incomplete: true} }
func (*watch) reset()             {}
