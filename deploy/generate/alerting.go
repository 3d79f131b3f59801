package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/alerting"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/expr"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
)

var (
	// source is the one in grafana/provisioning/datasources.
	source      = common.DataSourceRef{Type: new("prometheus"), Uid: new("cbq-prometheus")}
	expressions = common.DataSourceRef{Type: new("__expr__"), Uid: new("__expr__")}
)

// provisionedRule is a rule as a file has it. The SDK's is that of the HTTP API, with three fields that a
// file gives by the rule's group; the empty ones here hide them.
type provisionedRule struct {
	alerting.Rule
	FolderUID string `json:"folderUID,omitempty"`
	OrgID     int    `json:"orgID,omitempty"`
	RuleGroup string `json:"ruleGroup,omitempty"`
}

func grafanaAlerts(runbook string) ([]byte, error) {
	var rules []provisionedRule
	for _, a := range alerts {
		rule, err := a.grafanaRule(runbook).Build()
		if err != nil {
			return nil, err
		}
		rules = append(rules, provisionedRule{Rule: rule})
	}
	return indented(map[string]any{
		"apiVersion": 1,
		"groups":     []map[string]any{{"orgId": 1, "name": "cbq", "folder": "cbq", "interval": "30s", "rules": rules}},
	})
}

func (a alert) grafanaRule(runbook string) *alerting.RuleBuilder {
	noData, onError := alerting.RuleNoDataStateOK, alerting.RuleExecErrStateOK
	if a.onNoData {
		noData, onError = alerting.RuleNoDataStateAlerting, alerting.RuleExecErrStateAlerting
	}
	query := prometheus.NewDataqueryBuilder().RefId("A").Datasource(source).Expr(a.query).Instant()
	threshold := expr.NewTypeThresholdBuilder().RefId("B").Datasource(expressions).Expression("A").
		Conditions([]cog.Builder[expr.ExprTypeThresholdConditions]{
			expr.NewExprTypeThresholdConditionsBuilder().Evaluator(
				expr.NewExprTypeThresholdConditionsEvaluatorBuilder().Type(expr.ExprTypeThresholdConditionsEvaluatorTypeGt).Params([]float64{a.above})),
		})
	return alerting.NewRuleBuilder(a.name).Uid(strings.ToLower(a.name)).RuleGroup("cbq").
		WithQuery(alerting.NewQueryBuilder("A").DatasourceUid(*source.Uid).RelativeTimeRange(600, 0).Model(query)).
		WithQuery(alerting.NewQueryBuilder("B").DatasourceUid(*expressions.Uid).RelativeTimeRange(0, 0).Model(expr.NewExprBuilder().TypeThreshold(threshold))).
		Condition("B").For(a.lasting).NoDataState(noData).ExecErrState(onError).
		Labels(a.labels()).Annotations(a.annotations(runbook))
}
