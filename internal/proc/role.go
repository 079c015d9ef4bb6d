package proc

import (
	"fmt"
	"os"
	"strings"
)

// roleFlag is spelt as a flag so that a test binary whose TestMain forgot
// ServeRole refuses it, instead of running its tests again.
const roleFlag = "--role="

// Role is a job for which flakelab starts a copy of itself.
type Role string

var roles = map[Role]func(args []string) error{}

// NewRole registers what a copy does. Call it from a package-level variable.
func NewRole(name string, serve func(args []string) error) Role {
	roles[Role(name)] = serve
	return Role(name)
}

// Args returns the command line that starts a copy in this role.
func (r Role) Args(args ...string) []string {
	return append([]string{Self(), roleFlag + string(r)}, args...)
}

// Self returns the path of the running program.
func Self() string {
	if path, err := os.Executable(); err == nil {
		return path
	}
	return os.Args[0]
}

// ServeRole must come first in main and in TestMain. In a copy that was started
// for a role it does that job and exits; otherwise it returns.
func ServeRole() {
	if len(os.Args) < 2 {
		return
	}
	name, isFlag := strings.CutPrefix(os.Args[1], roleFlag)
	serve, known := roles[Role(name)]
	if !isFlag || !known {
		return
	}
	if err := serve(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(0)
}
