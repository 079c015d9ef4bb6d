// Package delve starts the Delve debugger on a test binary that was built in a
// private copy, so that the user sees and names the files of their own checkout.
package delve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/proc"
)

// Find returns the path of dlv.
func Find() (string, error) {
	path, err := exec.LookPath("dlv")
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("the debugger dlv is not on PATH; install it, and add Go's bin folder to PATH:\n" +
			"  go install github.com/go-delve/delve/cmd/dlv@latest")
	}
	return path, err
}

// Streams are those of the user's terminal.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Session is one start of Delve.
type Session struct {
	// Address is where Delve waits for a client. It is empty if Delve has the terminal.
	Address string
	// Connect is the command that starts a client in another terminal.
	Connect []string
	runner.Debuggee

	command proc.Command
}

// NewSession prepares a session, which is headless if it has an address.
func NewSession(dlv string, d runner.Debuggee, address string, streams Streams) (*Session, error) {
	script := filepath.Join(d.Scratch, "paths.dlv")
	if err := writePathRule(script, d.BuiltIn, d.Checkout); err != nil {
		return nil, err
	}
	s := &Session{Address: address, Debuggee: d, command: d.Command}
	s.command.Stdout, s.command.Stderr = streams.Out, streams.Err
	var options []string
	if address != "" {
		// It gets no input, or Delve would give the terminal to the test, and with it Ctrl-C.
		options = []string{"--headless", "--listen=" + address}
		s.Connect = []string{"dlv", "connect", address, "--init=" + script}
	} else {
		options, s.command.Stdin = []string{"--init=" + script}, streams.In
		if !isTerminal(streams.In) || !isTerminal(streams.Out) || !isTerminal(streams.Err) {
			options = append(options, "--allow-non-terminal-interactive=true")
		}
	}
	binary, args := d.Command.Args[0], d.Command.Args[1:]
	s.command.Args = slices.Concat([]string{dlv, "exec", binary}, options, []string{"--"}, args)
	return s, nil
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

var insideQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// writePathRule writes the script that tells a client where the source is.
func writePathRule(script, builtIn, checkout string) error {
	if strings.ContainsAny(builtIn+checkout, "\r\n") { // the rest would be a command
		return fmt.Errorf("the debugger cannot be told of a folder with a line break in its name: %q", checkout)
	}
	from, to := insideQuotes.Replace(filepath.ToSlash(builtIn)), insideQuotes.Replace(filepath.ToSlash(checkout))
	return os.WriteFile(script, []byte(`config substitute-path "`+from+`" "`+to+`"`+"\n"), 0o600)
}

// Args returns the command that Run starts.
func (s *Session) Args() []string { return s.command.Args }

// Run returns when Delve has ended.
func (s *Session) Run(ctx context.Context) error {
	exit, err := proc.RunInteractive(ctx, s.command)
	if err == nil && !exit.OK() {
		return fmt.Errorf("dlv ended with %s", exit.Status)
	}
	return err
}
