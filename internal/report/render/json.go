package render

import "encoding/json"

// JSON is the one way in which results are written as JSON. What a CI runner or a
// terminal would obey is escaped, which leaves each value as it is.
func JSON(data any) ([]byte, error) {
	text, err := json.MarshalIndent(data, "", " ")
	escaped := inlineCommand.ReplaceAllString(spellDirectionControls(string(text)), `##$1\u005b`)
	return []byte(escaped + "\n"), err
}
