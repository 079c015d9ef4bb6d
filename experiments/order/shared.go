package order

import (
	"cmp"

	"github.com/flakelab/flakelab/experiments/spec"
)

type shop struct {
	currency, label string
	taxed           bool
}

// price caches its label.
func (s *shop) price() string {
	if s.label == "" {
		s.label = "5 " + cmp.Or(s.currency, "USD")
	}
	return s.label
}

var shared shop

func testEuro(_ *spec.T, s *shop)  { s.currency = "EUR" }
func testTax(_ *spec.T, s *shop)   { s.taxed = true }
func testCache(_ *spec.T, s *shop) { s.price() }

func testDollar(t *spec.T, s *shop) {
	s.currency = "USD"
	if got := s.price(); got != "5 USD" {
		t.Errorf("price is %s, want 5 USD", got)
	}
}
