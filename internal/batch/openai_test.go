package batch_test

import (
	"strings"
	"testing"

	"cbq/internal/batch"
)

func TestRequestsForOtherEndpointsAreRefused(t *testing.T) {
	for row, cause := range map[string]string{
		`"url":"/v1/embeddings","body":{"input":"a"}`:           "/v1/embeddings",
		`"url":"/v1/moderations","body":{"input":"a"}`:          "/v1/moderations",
		`"url":"/v1/completions","body":{"prompt":"a"}`:         "/v1/completions",
		`"url":"/v1/images/generations","body":{"prompt":"a"}`:  "/v1/images/generations",
		`"body":{"model":"text-embedding-3-small","input":"a"}`: "another endpoint",
	} {
		if _, err := (batch.Source{}).Read(strings.NewReader(`{"custom_id":"1",` + row + "}")); err == nil || !strings.Contains(err.Error(), "line 1: the request is for "+cause) {
			t.Errorf("%s: %v", row, err)
		}
	}
}
