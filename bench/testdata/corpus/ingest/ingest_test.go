// Package ingest is slow, since its batches wait for a timer. Close does not wait
// for the last batch to be indexed.
//
// want: interleaving rare
package ingest

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

type record struct {
	key   string
	value int
}

type store struct {
	mu      sync.Mutex
	rows    []record
	index   map[string]int
	dropped int
}

func parse(line string) (record, error) {
	key, number, found := strings.Cut(line, "=")
	if !found {
		return record{}, fmt.Errorf("no value in %q", line)
	}
	value, err := strconv.Atoi(number)
	if err != nil {
		return record{}, err
	}
	return record{strings.ToLower(strings.TrimSpace(key)), value}, nil
}

func (s *store) write(batch []record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows = append(s.rows, batch...)
}

func (s *store) reindex(batch []record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range batch {
		s.index[r.key] += r.value
	}
}

func (s *store) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropped++
}

func (s *store) total(key string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index[key]
}

type pipeline struct {
	lines   chan string
	records chan record
	written chan struct{}
	store   *store
}

func start(parsers int) *pipeline {
	p := &pipeline{make(chan string), make(chan record, 8), make(chan struct{}), &store{index: map[string]int{}}}
	var parsing sync.WaitGroup
	for range parsers {
		parsing.Go(p.parse)
	}
	go func() {
		parsing.Wait()
		close(p.records)
	}()
	go p.batch()
	return p
}

func (p *pipeline) parse() {
	for line := range p.lines {
		r, err := parse(line)
		if err != nil {
			p.store.drop()
			continue
		}
		p.records <- r
	}
}

func (p *pipeline) batch() {
	var batch []record
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case r, more := <-p.records:
			if !more {
				p.store.write(batch)
				close(p.written)
				p.store.reindex(batch)
				return
			}
			batch = append(batch, r)
		case <-ticker.C:
			p.store.write(batch)
			p.store.reindex(batch)
			batch = nil
		}
	}
}

func (p *pipeline) Close() {
	close(p.lines)
	<-p.written
}

func TestSubject(t *testing.T) {
	p := start(3)
	for range 8 {
		time.Sleep(130 * time.Millisecond)
		for _, line := range []string{"Apples=1", "pears=2", "nonsense", " apples =3"} {
			p.lines <- line
		}
	}
	p.Close()
	if got := p.store.total("apples"); got != 32 {
		t.Fatalf("%d apples, want 32", got)
	}
}
