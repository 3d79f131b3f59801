// Generate writes the Prometheus rules, the Grafana alerts and the Grafana dashboard. Run it from the
// repository's root: go run ./deploy/generate
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"log"
	"os"
	"path/filepath"
)

const defaultRunbook = "docs/runbook.md"

func main() {
	out := flag.String("out", "deploy", "the `folder` to write into")
	runbook := flag.String("runbook", defaultRunbook, "the `URL` at which the people who get alerts can read the runbook")
	flag.Parse()
	if err := write(*out, *runbook); err != nil {
		log.Fatal(err)
	}
}

func write(out, runbook string) error {
	for name, build := range map[string]func(runbook string) ([]byte, error){
		"prometheus/rules.yml":                   prometheusRules,
		"grafana/provisioning/alerting/cbq.json": grafanaAlerts,
		"grafana/dashboards/cbq.json":            grafanaDashboard,
	} {
		content, err := build(runbook)
		if err != nil {
			return err
		}
		path := filepath.Join(out, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func indented(v any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return text.Bytes(), err
}
