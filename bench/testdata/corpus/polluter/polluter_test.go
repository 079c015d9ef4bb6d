// A later test changes a default and leaves it so.
//
// want: order
package polluter

import (
	"testing"
)

var currency = "USD"

func TestSubject(t *testing.T) {
	if currency != "USD" {
		t.Errorf("currency is %s", currency)
	}
}

func TestFirstBystander(t *testing.T)  {}
func TestEuro(t *testing.T)            { currency = "EUR" }
func TestSecondBystander(t *testing.T) {}
