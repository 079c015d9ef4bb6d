package render

import "encoding/json"

// JSON is the one way in which results are written as JSON.
func JSON(data any) ([]byte, error) {
	text, err := json.MarshalIndent(data, "", " ")
	return append(text, '\n'), err
}
