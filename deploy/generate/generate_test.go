package main

import (
	"bytes"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// decode reads a provisioning file, as YAML like Grafana, and fails on any field that v does not have.
func decode(t *testing.T, path string, v any) {
	t.Helper()
	decoder := yaml.NewDecoder(bytes.NewReader(read(t, "../grafana/provisioning/"+path)))
	decoder.KnownFields(true)
	if err := decoder.Decode(v); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
}

func TestCommittedFilesAreCurrent(t *testing.T) {
	out, compared := t.TempDir(), 0
	if err := write(out, defaultRunbook); err != nil {
		t.Fatal(err)
	}
	err := fs.WalkDir(os.DirFS(out), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if compared++; !bytes.Equal(read(t, out+"/"+path), read(t, "../"+path)) {
				t.Errorf("deploy/%s is stale: go run ./deploy/generate", path)
			}
		}
		return err
	})
	if err != nil || compared != 3 {
		t.Fatalf("compared %d files: %v", compared, err)
	}
}

func TestRunbookHasASectionForEachAlert(t *testing.T) {
	runbook := string(read(t, "../../docs/runbook.md"))
	for _, a := range alerts {
		if !strings.Contains(runbook, "\n## "+a.name+"\n") {
			t.Errorf("docs/runbook.md has no section %s", a.name)
		}
	}
}

// fileRule has the fields of a rule in Grafana's page on provisioning alerting resources from files.
type fileRule struct {
	UID, Title, Condition string
	Data                  []struct {
		RefID             string                 `yaml:"refId"`
		DatasourceUID     string                 `yaml:"datasourceUid"`
		RelativeTimeRange struct{ From, To int } `yaml:"relativeTimeRange"`
		Model             map[string]any
	}
	NoDataState         string `yaml:"noDataState"`
	ExecErrState        string `yaml:"execErrState"`
	For                 *time.Duration
	Annotations, Labels map[string]string
}

func provisionedSource(t *testing.T) string {
	t.Helper()
	var file struct {
		APIVersion  int `yaml:"apiVersion"`
		Datasources []struct {
			Name, UID, Type, Access, URL string
			JSONData                     map[string]any `yaml:"jsonData"`
		}
	}
	decode(t, "datasources/cbq.yml", &file)
	if file.APIVersion != 1 || len(file.Datasources) != 1 || file.Datasources[0].Type != "prometheus" {
		t.Fatalf("data sources: %+v", file)
	}
	return file.Datasources[0].UID
}

func TestGrafanaAlertsFitTheProvisioningFormat(t *testing.T) {
	var file struct {
		APIVersion int `yaml:"apiVersion"`
		Groups     []struct {
			OrgID        int `yaml:"orgId"`
			Name, Folder string
			Interval     time.Duration
			Rules        []fileRule
		}
	}
	decode(t, "alerting/cbq.json", &file)
	group := file.Groups[0]
	if file.APIVersion != 1 || group.Name == "" || group.Folder == "" || group.Interval == 0 || group.Interval%(10*time.Second) != 0 || len(group.Rules) != len(alerts) {
		t.Fatalf("the group: %+v", file)
	}
	uids, source := map[string]bool{}, provisionedSource(t)
	for _, rule := range group.Rules {
		query, threshold := rule.Data[0], rule.Data[1]
		for want, is := range map[string]bool{
			"a uid of its own":          regexp.MustCompile(`^[\w-]{1,40}$`).MatchString(rule.UID) && !uids[rule.UID],
			"a title and a wait":        rule.Title != "" && rule.For != nil && *rule.For%group.Interval == 0,
			"known states":              slices.Contains([]string{"NoData", "Alerting", "OK"}, rule.NoDataState) && slices.Contains([]string{"Error", "Alerting", "OK"}, rule.ExecErrState),
			"the provisioned source":    query.DatasourceUID == source,
			"an instant query":          query.Model["instant"] == true && query.Model["range"] != true && query.RelativeTimeRange.From > query.RelativeTimeRange.To,
			"a threshold on that query": threshold.DatasourceUID == "__expr__" && threshold.Model["type"] == "threshold" && threshold.Model["expression"] == query.RefID,
			"that as its condition":     rule.Condition == threshold.RefID,
		} {
			if !is {
				t.Errorf("%s wants %s", rule.Title, want)
			}
		}
		uids[rule.UID] = true
	}
	if bytes.Contains(read(t, "../grafana/provisioning/alerting/cbq.json"), []byte("$")) {
		t.Error("Grafana may take a dollar sign for an environment variable")
	}
}

func TestGrafanaDashboardIsProvisioned(t *testing.T) {
	var file struct {
		APIVersion int `yaml:"apiVersion"`
		Providers  []struct {
			Name, Folder, Type string
			Options            struct{ Path string }
		}
	}
	decode(t, "dashboards/cbq.yml", &file)
	if mount := "./grafana/dashboards:" + file.Providers[0].Options.Path + ":"; file.APIVersion != 1 || !bytes.Contains(read(t, "../compose.yaml"), []byte(mount)) {
		t.Errorf("compose.yaml does not mount %s", mount)
	}
	var board struct {
		Panels []struct {
			Title      string
			Datasource struct{ UID string }
			GridPos    struct{ X, W int } `yaml:"gridPos"`
		}
	}
	if err := yaml.Unmarshal(read(t, "../grafana/dashboards/cbq.json"), &board); err != nil || len(board.Panels) == 0 {
		t.Fatal("no panels:", err)
	}
	for _, panel := range board.Panels {
		if panel.Datasource.UID != provisionedSource(t) || panel.GridPos.W == 0 || panel.GridPos.X+panel.GridPos.W > 24 {
			t.Errorf("a panel is off the grid, or has another source: %+v", panel)
		}
	}
}
