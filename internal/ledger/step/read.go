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

// ReadValues reads strings at one instant, and guards nothing. Absent is "".
func ReadValues(ctx context.Context, rdb redis.UniversalClient, keys []string) ([]string, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	read, err := rdb.MGet(ctx, keys...).Result()
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	values := make([]string, len(read))
	for i, value := range read {
		values[i] = Text(value)
	}
	return values, nil
}

// Values reads and guards strings. It asks Redis unless all are among those that the step assumes.
func (s *Step) Values(keys []string) (values []string, err error) {
	for _, key := range keys {
		if value, known := s.Assumed[key]; known {
			values = append(values, value)
		}
	}
	if len(values) < len(keys) {
		values, err = ReadValues(s.ctx, s.rdb, keys)
	}
	for i, value := range values {
		s.GuardValue(keys[i], value)
	}
	return values, err
}
