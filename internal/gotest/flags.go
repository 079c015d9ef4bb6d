// Package gotest lists, builds and runs Go tests, and reads what they report.
package gotest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The flags of go test, from "go help build" and "go help testflag". Any other
// flag belongs to the test binary.
var (
	buildSwitches = strings.Fields("a asan buildvcs c cover json linkshared modcacherw msan n race trimpath work x")
	buildValues   = strings.Fields("C asmflags buildmode compiler covermode coverpkg exec gccgoflags gcflags installsuffix ldflags mod modfile o overlay p pgo pkgdir tags toolexec vet")
	testSwitches  = strings.Fields("artifacts benchmem failfast fullpath short v")
	testValues    = strings.Fields("bench benchtime blockprofile blockprofilerate count coverprofile cpu cpuprofile fuzz fuzzminimizetime fuzztime list " +
		"memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel run shuffle skip timeout trace")
)

// Flag is one flag of go test. A switch has the value "true" or "false".
type Flag struct{ Name, Value string }

// String spells the flag as a user would.
func (f Flag) String() string {
	if f.Value == "true" && slices.Contains(slices.Concat(buildSwitches, testSwitches), f.Name) {
		return "-" + f.Name
	}
	return "-" + f.Name + "=" + f.Value
}

// Flags is a go test command line without its packages.
type Flags struct {
	known []Flag
	// binary holds what only the test binary understands, in the user's order.
	binary []string
	// replaced holds the flags to which With has given another value.
	replaced []Flag
}

// ParseFlags reads flags as go test does.
func ParseFlags(args []string) (Flags, error) {
	var f Flags
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		name = strings.TrimPrefix(name, "test.")
		isFlag := strings.HasPrefix(args[i], "-")
		switch {
		case isFlag && name == "args":
			f.binary = append(f.binary, args[i+1:]...)
			return f, nil
		case isFlag && (slices.Contains(buildSwitches, name) || slices.Contains(testSwitches, name)):
			if !hasValue {
				value = "true"
			}
			f.known = append(f.known, Flag{name, value})
		case isFlag && (slices.Contains(buildValues, name) || slices.Contains(testValues, name)):
			if !hasValue {
				if i++; i == len(args) {
					return f, fmt.Errorf("the go test flag -%s needs a value", name)
				}
				value = args[i]
			}
			f.known = append(f.known, Flag{name, value})
		case !isFlag && f.binary == nil:
			return f, fmt.Errorf("%q is not a go test flag; packages go before the --", args[i])
		default:
			f.binary = append(f.binary, args[i])
		}
	}
	return f, nil
}

// Value returns a flag's last value, or "".
func (f Flags) Value(name string) string {
	for _, flag := range slices.Backward(f.known) {
		if flag.Name == name {
			return flag.Value
		}
	}
	return ""
}

// On reports whether a switch is on, or another flag is set.
func (f Flags) On(name string) bool {
	on, err := strconv.ParseBool(f.Value(name))
	return on || err != nil && f.Value(name) != ""
}

// Timeout returns -timeout, or go test's default. Zero means none.
func (f Flags) Timeout() time.Duration {
	timeout, err := time.ParseDuration(f.Value("timeout"))
	if err != nil {
		return 10 * time.Minute
	}
	return max(timeout, 0)
}

// With returns the flags with one set, whatever it was before.
func (f Flags) With(name, value string) Flags {
	for _, flag := range f.known {
		if flag.Name == name && flag.Value != value {
			f.replaced = append(slices.Clip(f.replaced), flag)
		}
	}
	f = f.Without(name)
	f.known = append(f.known, Flag{name, value})
	return f
}

// All returns the flags that go test knows. Defaults come before those that are over them.
func (f Flags) All() []Flag { return slices.Clone(f.known) }

// Replaced returns the flags to which With has given another value, as they were.
func (f Flags) Replaced() []Flag { return slices.Clone(f.replaced) }

// Without returns the flags with some removed.
func (f Flags) Without(names ...string) Flags {
	f.known = slices.DeleteFunc(slices.Clone(f.known), func(flag Flag) bool { return slices.Contains(names, flag.Name) })
	return f
}

// Keeping returns the flags with all but some removed.
func (f Flags) Keeping(names ...string) Flags {
	return Flags{known: slices.DeleteFunc(slices.Clone(f.known), func(flag Flag) bool { return !slices.Contains(names, flag.Name) })}
}

// Over returns the flags, with defaults for those that they do not set.
func (f Flags) Over(defaults Flags) Flags {
	f.known = slices.Concat(defaults.known, f.known)
	return f
}

// Refuse returns an error if one of the named flags is on.
func (f Flags) Refuse(why string, names ...string) error {
	for _, name := range names {
		if f.On(name) {
			return fmt.Errorf("the go test flag -%s cannot be used: %s", name, why)
		}
	}
	return nil
}

func (f Flags) spell(prefix string, lists ...[]string) (args []string) {
	for _, flag := range f.known {
		if slices.Contains(slices.Concat(lists...), flag.Name) {
			args = append(args, prefix+flag.Name+"="+flag.Value)
		}
	}
	return args
}

// BuildArgs returns the flags that decide what is compiled, for any go command.
func (f Flags) BuildArgs() []string {
	return f.Without("o", "c", "exec", "vet", "json", "cover", "covermode", "coverpkg").spell("-", buildSwitches, buildValues)
}

// Args returns all the flags, as they follow the packages of a go test command.
func (f Flags) Args() []string {
	args := f.spell("-", buildSwitches, buildValues, testSwitches, testValues)
	if f.binary != nil {
		args = append(append(args, "-args"), f.binary...)
	}
	return args
}

// TypedArgs is Args as a user would type them, in the order of their names.
func (f Flags) TypedArgs() (args []string) {
	byName := func(a, b Flag) int { return strings.Compare(a.Name, b.Name) }
	for _, flag := range slices.SortedStableFunc(slices.Values(f.known), byName) {
		args = append(args, flag.String())
	}
	if f.binary != nil {
		args = append(append(args, "-args"), f.binary...)
	}
	return args
}

func (f Flags) binaryArgs() []string {
	return append(f.spell("-test.", testSwitches, testValues), f.binary...)
}
