package view

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"path/filepath"

	"github.com/flakelab/flakelab/internal/hunt"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Debugging is what the user needs to know as Delve starts.
func Debugging(d hunt.Debugging) render.Document {
	var list items
	list.add("condition", d.Checked.Condition)
	list.add("checked", fmt.Sprintf("without Delve, this build failed %d of %s", d.Checked.Failures, render.Count(d.Checked.Runs, "run")))
	for _, doubt := range d.Checked.Doubts {
		list.add("doubt", doubt)
	}
	list.addVerbatim("held at", breakCommands(d.Held)...)
	list.addVerbatim("fails at", breakCommands(d.Assertions)...)
	list = append(list, noteList(d.Notes).List...)
	if d.Address != "" {
		list.addVerbatim("server", render.CommandLine(d.Args()...))
		list.addVerbatim("terminal", render.CommandLine(d.Connect...))
		list.addVerbatim("VS Code", attachConfiguration(d))
		list.add("to end", "disconnect, or press Ctrl-C here")
	}
	return render.Document{Sections: []render.Section{{Title: d.Checked.Test + " in Delve", Parts: []render.Part{{List: list}}}}}
}

// breakCommands uses whole paths, since Delve finds no file by one that starts with "..".
func breakCommands(lines []trial.Line) (commands []string) {
	for _, line := range lines {
		commands = append(commands, fmt.Sprintf("break %s:%d", filepath.ToSlash(line.Path), line.Number))
	}
	return commands
}

// attachConfiguration returns an entry for launch.json.
func attachConfiguration(d hunt.Debugging) string {
	type rule struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
	address, _ := netip.ParseAddrPort(d.Address) // a listener gave it
	text, _ := json.MarshalIndent(struct {
		Name           string `json:"name"`
		Type           string `json:"type"`
		Request        string `json:"request"`
		Mode           string `json:"mode"`
		Host           string `json:"host"`
		Port           uint16 `json:"port"`
		SubstitutePath []rule `json:"substitutePath"`
	}{
		Name: "flakelab replay", Type: "go", Request: "attach", Mode: "remote", Host: address.Addr().String(), Port: address.Port(),
		SubstitutePath: []rule{{From: d.Checkout, To: filepath.ToSlash(d.BuiltIn)}},
	}, "", "  ")
	return string(text)
}
