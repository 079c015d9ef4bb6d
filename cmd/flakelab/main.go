// Flakelab is a laboratory for flaky tests.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/flakelab/flakelab/internal/cli"
	"github.com/flakelab/flakelab/internal/proc"
)

func main() {
	proc.ServeRole()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends it at once
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
