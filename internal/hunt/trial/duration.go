package trial

import "time"

const (
	// ShortestStall is about the least that a system can sleep.
	ShortestStall = 50 * time.Microsecond
	// LongestStall is the most that a user or a recipe can ask for.
	LongestStall = 10 * time.Second
)

// Duration is a time.Duration that JSON spells readably: "1.5ms".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText spells the duration.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// TwoFigures rounds a duration down to two significant figures.
func TwoFigures(d time.Duration) time.Duration {
	unit := time.Microsecond
	for d >= 100*unit {
		unit *= 10
	}
	return d.Truncate(unit)
}
