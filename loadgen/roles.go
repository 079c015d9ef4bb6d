package loadgen

import (
	"crypto/rand"
	"io"
	"os"
	"strconv"

	"github.com/flakelab/flakelab/internal/proc"
)

// A load process waits for its input to close, writes one byte when it is at
// work, and goes on until it is killed.
var (
	spinnerRole = loadRole("spinner", func(_ []string, ready func()) error {
		ready()
		spin()
		return nil
	})
	memoryRole = loadRole("memory", churnMemory)
	diskRole   = loadRole("disk", churnDisk)
)

func loadRole(name string, work func(args []string, ready func()) error) proc.Role {
	return proc.NewRole(name, func(args []string) error {
		_, _ = io.Copy(io.Discard, os.Stdin)
		return work(args, func() { _, _ = os.Stdout.WriteString("\n") })
	})
}

func spin() {
	for {
		continue
	}
}

func churnMemory(args []string, ready func()) error {
	mib, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	const cacheLine = 64
	held := make([]byte, mib<<20)
	for pass := 0; ; pass++ {
		for i := 0; i < len(held); i += cacheLine {
			held[i]++
		}
		if pass == 0 {
			ready()
		}
	}
}

// churnDisk rewrites one file of bounded size. The bytes are random because a
// file system may compress zeros away.
func churnDisk(args []string, ready func()) error {
	const chunkSize, chunks = 1 << 20, 32
	file, err := os.CreateTemp(args[0], "load")
	if err != nil {
		return err
	}
	defer file.Close()
	chunk := make([]byte, chunkSize)
	_, _ = rand.Read(chunk)
	for i := int64(0); ; i++ {
		if _, err := file.WriteAt(chunk, i%chunks*chunkSize); err != nil {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
		if i == 0 {
			ready()
		}
	}
}
