package hook

import (
	"reflect"
	"testing"
)

// Tests for a 32-bit system can be hunted from a 64-bit one, which pads more.
func TestTheLayoutHasNoPadding(t *testing.T) {
	for _, value := range []any{Header{}, Start{}, Hold{}, Choice{}, Target{}, Site{}, Event{}, new(Shared)} {
		typ, fields := reflect.Indirect(reflect.ValueOf(value)).Type(), uintptr(0)
		for i := range typ.NumField() {
			fields += typ.Field(i).Type.Size()
		}
		if fields != typ.Size() {
			t.Errorf("%v has %d bytes, and its fields %d", typ, typ.Size(), fields)
		}
	}
}
