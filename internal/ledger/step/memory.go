package step

import (
	"maps"
	"sync"
)

// memoryLimit is how many strings a Memory keeps: those of a few rounds.
const memoryLimit = 32

// Memory is the strings that one writer has lately read or set. A step may take them on trust, since it guards them.
// A nil Memory keeps nothing.
type Memory struct {
	mu     sync.Mutex
	values map[string]string
}

// Keep notes some strings, unless they are many.
func (m *Memory) Keep(keys, values []string) {
	if m == nil || len(keys) > memoryLimit/2 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values)+len(keys) > memoryLimit {
		m.values = map[string]string{}
	}
	for i, key := range keys {
		m.values[key] = values[i]
	}
}

// Recall returns a copy of all that is kept.
func (m *Memory) Recall() map[string]string {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.values)
}
