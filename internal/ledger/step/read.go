package step

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// ReadEach asks one question about each of many things, in one round trip. It guards nothing.
func ReadEach[A, V any, C interface{ Val() V }](ctx context.Context, rdb redis.UniversalClient, about []A, ask func(redis.Pipeliner, A) C) ([]V, error) {
	pipe, asked, values := rdb.Pipeline(), make([]C, len(about)), make([]V, len(about))
	for i, thing := range about {
		asked[i] = ask(pipe, thing)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	for i, answer := range asked {
		values[i] = answer.Val()
	}
	return values, nil
}

// Text is a value that Redis gave, or "" for none.
func Text(value any) string {
	s, _ := value.(string)
	return s
}

// Field reads and guards one field of a hash, or returns what this step has set it to. Absent is "".
func (s *Step) Field(key, field string) (string, error) {
	if value, known := s.Fields[key][field]; known {
		return value, nil
	}
	err := s.ReadFields(key, []string{field})
	return s.Fields[key][field], err
}

// ReadFields does the reading for many calls of Field at once.
func (s *Step) ReadFields(key string, fields []string) error {
	if len(fields) == 0 {
		return nil
	}
	values, err := s.rdb.HMGet(s.ctx, key, fields...).Result()
	if err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	for i, field := range fields {
		if _, known := s.Fields[key][field]; !known {
			s.Guard(key, field, Text(values[i]))
			s.know(key, field, Text(values[i]))
		}
	}
	return nil
}

// SetField writes one field of a hash.
func (s *Step) SetField(key, field, value string) {
	s.know(key, field, value)
	s.Write("HSET", key, field, value)
}

func (s *Step) know(key, field, value string) {
	if s.Fields[key] == nil {
		s.Fields[key] = map[string]string{}
	}
	s.Fields[key][field] = value
}

// Doc is a hash that holds a document. All of it is empty if there is none.
type Doc struct {
	Rev  string // changes with Text
	Seq  string // a job's place in the order of all
	Text string
}

// ReadDocs reads the documents with these names, and guards nothing.
func ReadDocs(ctx context.Context, rdb redis.UniversalClient, key func(string) string, names []string) ([]Doc, error) {
	values, err := ReadEach(ctx, rdb, names, func(pipe redis.Pipeliner, name string) *redis.SliceCmd {
		return pipe.HMGet(ctx, key(name), "rev", "seq", "doc")
	})
	docs := make([]Doc, len(values))
	for i, v := range values {
		docs[i] = Doc{Text(v[0]), Text(v[1]), Text(v[2])}
	}
	return docs, err
}

// Docs reads documents, and guards their revisions.
func (s *Step) Docs(key func(string) string, names []string) ([]Doc, error) {
	docs, err := ReadDocs(s.ctx, s.rdb, key, names)
	for i, doc := range docs {
		s.Guard(key(names[i]), "rev", doc.Rev)
	}
	return docs, err
}

// Store writes a document, and more fields of its hash. The revision is random, so that it cannot come round
// again after a backup is restored.
func (s *Step) Store(key, text string, more ...any) {
	s.Write("HSET", key, append([]any{"rev", NewID(), "doc", text}, more...)...)
}
