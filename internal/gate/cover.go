package gate

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/flakelab/flakelab/internal/wholefile"
)

// mergeProfiles writes one coverage profile with the blocks of all the parts.
func mergeProfiles(path string, parts []string) error {
	mode := ""
	var blocks []string
	counts := map[string]int64{}
	for _, part := range parts {
		text, _ := os.ReadFile(part) // a command whose build failed wrote none
		for line := range strings.Lines(string(text)) {
			split := strings.LastIndexByte(line, ' ')
			block, value := line[:max(0, split)], strings.TrimSpace(line[split+1:])
			if block == "mode:" {
				mode = value
			} else if count, err := strconv.ParseInt(value, 10, 64); err == nil {
				if _, seen := counts[block]; !seen {
					blocks = append(blocks, block)
				}
				counts[block] += count
			}
		}
	}
	if mode == "" {
		return nil
	}
	merged := []byte("mode: " + mode + "\n")
	for _, block := range blocks {
		if mode == "set" {
			counts[block] = min(counts[block], 1)
		}
		merged = fmt.Appendf(merged, "%s %d\n", block, counts[block])
	}
	return wholefile.Write(path, merged)
}
