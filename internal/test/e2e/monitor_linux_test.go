package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"cbq/internal/test/testkit"
	"cbq/internal/test/testkit/rig"
)

// monitor is a real Prometheus and Alertmanager, with the shipped rules, and a webhook that they page.
type monitor struct {
	*rig.Rig
	prometheus string
	pages      chan paged
}

type paged struct {
	Status              string
	Labels, Annotations map[string]string
}

func deployed(r *rig.Rig, name string) string {
	return filepath.Join(testkit.Root(r.T), "deploy", name)
}

func readDeployed(r *rig.Rig, name string) string {
	content, err := os.ReadFile(deployed(r, name))
	r.Must(err)
	return string(content)
}

func loopbackAddress(r *rig.Rig) string { return fmt.Sprintf("127.0.0.1:%d", testkit.FreePort(r.T)) }

func startMonitor(r *rig.Rig, targets ...string) *monitor {
	m := &monitor{Rig: r, prometheus: loopbackAddress(r), pages: make(chan paged, 100)}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var message struct{ Alerts []paged }
		_ = json.NewDecoder(request.Body).Decode(&message) // a bad one pages nobody, which fails the test
		for _, alert := range message.Alerts {
			m.pages <- alert
		}
	}))
	r.T.Cleanup(webhook.Close)
	serve := func(ready, program string, args ...string) {
		process, _ := testkit.Serve(r.T, exec.Command(program, args...), ready)
		r.T.Cleanup(process.Kill)
	}
	alertmanager := loopbackAddress(r)
	route := "route: {receiver: hook, group_by: [alertname], group_wait: 0s, group_interval: 300ms}\nreceivers: [{name: hook, webhook_configs: [{url: '" + webhook.URL + "'}]}]\n"
	serve("Listening on", "prometheus-alertmanager", "--config.file="+r.WriteFile("alertmanager.yml", route),
		"--storage.path="+r.T.TempDir(), "--web.listen-address="+alertmanager, "--cluster.listen-address=")

	config := readDeployed(r, "prometheus/prometheus.yml")
	for shipped, ours := range map[string]string{
		"15s": "250ms", "- rules.yml": "- " + deployed(r, "prometheus/rules.yml"), "[]": "[" + alertmanager + "]",
		`"127.0.0.1:9477"`: strings.Join(targets, ", "),
	} {
		wantContains(r.T.(*testing.T), config, shipped)
		config = strings.ReplaceAll(config, shipped, ours)
	}
	serve("ready to receive web requests", "prometheus", "--config.file="+r.WriteFile("prometheus.yml", config),
		"--storage.tsdb.path="+r.T.TempDir(), "--web.listen-address="+m.prometheus)
	return m
}

// page waits for the next call of the webhook.
func (m *monitor) page() paged {
	m.T.Helper()
	select {
	case alert := <-m.pages:
		return alert
	case <-m.Ctx.Done():
		m.T.Fatal("nobody was paged")
		return paged{}
	}
}

// highest runs a query as Grafana would with all lanes chosen. It gives NaN if no series has a number.
func (m *monitor) highest(query string) float64 {
	query = strings.NewReplacer("$lane", ".+", "$__rate_interval", "5m").Replace(query)
	response, err := http.Get("http://" + m.prometheus + "/api/v1/query?query=" + url.QueryEscape(query))
	m.Must(err)
	defer response.Body.Close()
	var reply struct {
		Error string
		Data  struct{ Result []struct{ Value [2]any } }
	}
	if m.Must(json.NewDecoder(response.Body).Decode(&reply)); reply.Error != "" {
		m.T.Fatalf("%s: %s", query, reply.Error)
	}
	highest := math.NaN()
	for _, series := range reply.Data.Result {
		if value, _ := strconv.ParseFloat(fmt.Sprint(series.Value[1]), 64); math.IsNaN(highest) || value > highest {
			highest = value
		}
	}
	return highest
}

// await waits until a query's highest value lies in a range. A scrape announces itself by no event.
func (m *monitor) await(query string, want [2]float64) {
	m.T.Helper()
	testkit.Eventually(m.T, query, func() bool {
		got := m.highest(query)
		if m.Ctx.Err() != nil {
			m.T.Fatalf("%s gives %g, want %g", query, got, want)
		}
		return got >= want[0] && got <= want[1]
	})
}

// grafanaQueries lists the queries of the Grafana files by the title of their panel or alert.
func grafanaQueries(r *rig.Rig) map[string][]string {
	var board struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
		Templating struct {
			List []struct{ Label, Query string }
		}
	}
	var alerting struct {
		Groups []struct {
			Rules []struct {
				Title string
				Data  []struct{ Model struct{ Expr string } }
			}
		}
	}
	r.Must(json.Unmarshal([]byte(readDeployed(r, "grafana/dashboards/cbq.json")), &board))
	r.Must(json.Unmarshal([]byte(readDeployed(r, "grafana/provisioning/alerting/cbq.json")), &alerting))
	queries := map[string][]string{}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			queries[panel.Title] = append(queries[panel.Title], target.Expr)
		}
	}
	for _, variable := range board.Templating.List {
		// label_values is Grafana's own. This counts what it would list.
		series, label, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(variable.Query, "label_values("), ")"), ", ")
		queries[variable.Label] = []string{fmt.Sprintf(`count(group by (%s) (%s{%[1]s!=""}))`, label, series)}
	}
	for _, rule := range alerting.Groups[0].Rules {
		queries[rule.Title] = []string{rule.Data[0].Model.Expr}
	}
	return queries
}
