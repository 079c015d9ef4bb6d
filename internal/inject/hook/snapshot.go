//go:build go1.22

package hook

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// snapshot is a copy of all the memory that a variable leads to. It is put back in
// place, so that whatever else points there sees the old values too.
type snapshot struct {
	cells   []cell
	visited map[visit]bool
}

// cell is one value, slice or map, and a shallow copy of it.
type cell struct{ live, saved reflect.Value }

type visit struct {
	address unsafe.Pointer
	typ     reflect.Type
}

// The most that is copied for one variable, and of one slice.
const mostCells, mostBytes = 20_000, 1 << 20

// opaquePackages have types that change by themselves, or are not safe to put back.
var opaquePackages = []string{"runtime", "reflect", "internal/abi", "internal/poll", "testing", "os", "time"}

func takeSnapshot(pointer any) *snapshot {
	s := &snapshot{visited: map[visit]bool{}}
	s.add(reflect.ValueOf(pointer).Elem())
	return s
}

func (s *snapshot) isNew(address unsafe.Pointer, typ reflect.Type) bool {
	if address == nil || len(s.cells) >= mostCells || s.visited[visit{address, typ}] {
		return false
	}
	s.visited[visit{address, typ}] = true
	return true
}

func (s *snapshot) add(live reflect.Value) {
	saved := addressable(live)
	s.cells = append(s.cells, cell{live, saved})
	s.follow(saved)
}

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// follow adds what an addressable value points to.
func (s *snapshot) follow(v reflect.Value) {
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem() // which opens unexported fields
	switch v.Kind() {
	case reflect.Pointer:
		s.followPointer(v.UnsafePointer(), v.Type().Elem())
	case reflect.Interface:
		if !v.IsNil() {
			s.follow(addressable(v.Elem()))
		}
	case reflect.Struct:
		s.followStruct(v)
	case reflect.Array:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() > reflect.Complex128; i++ {
			s.follow(v.Index(i))
		}
	case reflect.Slice:
		if length := min(v.Len(), mostBytes/max(1, int(v.Type().Elem().Size()))); length > 0 {
			s.followPointer(v.UnsafePointer(), reflect.ArrayOf(length, v.Type().Elem()))
		}
	case reflect.Map:
		s.followMap(v)
	}
}

func (s *snapshot) followPointer(address unsafe.Pointer, typ reflect.Type) {
	if !slices.Contains(opaquePackages, typ.PkgPath()) && s.isNew(address, typ) {
		s.add(reflect.NewAt(typ, address).Elem())
	}
}

func (s *snapshot) followStruct(v reflect.Value) {
	// An atomic.Pointer[T] has its T only in a first field of type [0]*T.
	if typ := v.Type(); typ.PkgPath() == "sync/atomic" && strings.HasPrefix(typ.Name(), "Pointer[") {
		s.followPointer(v.Field(v.NumField()-1).UnsafePointer(), typ.Field(0).Type.Elem().Elem())
		return
	}
	for i := range v.NumField() {
		s.follow(v.Field(i))
	}
}

func (s *snapshot) followMap(live reflect.Value) {
	if live.Len() > mostCells || !s.isNew(live.UnsafePointer(), live.Type()) {
		return
	}
	saved := reflect.MakeMap(live.Type())
	s.cells = append(s.cells, cell{live.Convert(live.Type()), saved})
	for entries := live.MapRange(); entries.Next(); {
		saved.SetMapIndex(entries.Key(), entries.Value())
		s.follow(addressable(entries.Value()))
	}
}

// isMap tells the entries of a map from a variable that holds one.
func (c cell) isMap() bool { return !c.saved.CanAddr() }

func (c cell) hasChanged() bool {
	if !c.isMap() {
		return !bytes.Equal(memoryOf(c.live), memoryOf(c.saved))
	}
	for entries := c.saved.MapRange(); entries.Next(); {
		now := c.live.MapIndex(entries.Key())
		if !now.IsValid() || !bytes.Equal(memoryOf(addressable(now)), memoryOf(addressable(entries.Value()))) {
			return true
		}
	}
	return c.live.Len() != c.saved.Len()
}

func memoryOf(v reflect.Value) []byte {
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

func (s *snapshot) hasChanged() bool { return slices.ContainsFunc(s.cells, cell.hasChanged) }

func (s *snapshot) restore() {
	for _, c := range s.cells {
		switch {
		case !c.hasChanged(): // it may lie in memory that is read-only
		case c.isMap():
			c.live.Clear()
			for entries := c.saved.MapRange(); entries.Next(); {
				c.live.SetMapIndex(entries.Key(), entries.Value())
			}
		default:
			c.live.Set(c.saved)
		}
	}
}
