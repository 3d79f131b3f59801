# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: two workers raise one alert, which clears though one of them has died
    interval: 1m
    input_series:
      - { series: 'cbq_uncertain_rounds{lane="a", instance="one"}', values: 0 1 1 0 0 }
      - { series: 'cbq_uncertain_rounds{lane="a", instance="two"}', values: 0 1 stale }
    alert_rule_test:
      - { eval_time: 0m, alertname: CbqUncertainRound, exp_alerts: [] }
      - eval_time: 1m
        alertname: CbqUncertainRound
        exp_alerts:
          - exp_labels: { lane: a, severity: critical }
            exp_annotations: &CbqUncertainRound
              summary: Nobody knows whether a prompt on lane a was sent. The lane is held until evidence or cbq resolve settles it.
              runbook_url: docs/runbook.md#cbquncertainround
      - { eval_time: 3m, alertname: CbqUncertainRound, exp_alerts: [] }

  - name: an uncertain round outlasts the scrape
    interval: 1m
    input_series:
      - { series: 'cbq_uncertain_rounds{lane="a", instance="one"}', values: 1 stale }
    alert_rule_test:
      - eval_time: 30m
        alertname: CbqUncertainRound
        exp_alerts:
          - exp_labels: { lane: a, severity: critical }
            exp_annotations: *CbqUncertainRound

  - name: a hold is let be for 15 minutes
    interval: 1m
    input_series:
      - { series: 'cbq_oldest_hold_age_seconds{lane="a"}', values: 0+60x17 0 }
    alert_rule_test:
      - { eval_time: 15m, alertname: CbqLaneHeld, exp_alerts: [] }
      - eval_time: 16m
        alertname: CbqLaneHeld
        exp_alerts:
          - exp_labels: { lane: a, severity: warning }
            exp_annotations: &CbqLaneHeld
              summary: Lane a has been held for over 15 minutes. cbq status says by what.
              runbook_url: docs/runbook.md#cbqlaneheld
      - { eval_time: 18m, alertname: CbqLaneHeld, exp_alerts: [] }

  - name: only a lane with jobs misses its worker
    interval: 1m
    input_series:
      - { series: 'cbq_worker_present{lane="a"}', values: 1 0 0 0 1 }
      - { series: 'cbq_jobs{lane="a", status="pending"}', values: 2x4 }
      - { series: 'cbq_worker_present{lane="retired"}', values: 0x4 }
      - { series: 'cbq_jobs{lane="retired", status="pending"}', values: 0x4 }
      - { series: 'cbq_jobs{lane="retired", status="done"}', values: 9x4 }
    alert_rule_test:
      - { eval_time: 2m, alertname: CbqNoWorker, exp_alerts: [] }
      - eval_time: 3m
        alertname: CbqNoWorker
        exp_alerts:
          - exp_labels: { lane: a, severity: critical }
            exp_annotations: &CbqNoWorker
              summary: Lane a has jobs and no worker.
              runbook_url: docs/runbook.md#cbqnoworker
      - { eval_time: 4m, alertname: CbqNoWorker, exp_alerts: [] }

  - name: only a lane with a worker misses its browser
    interval: 1m
    input_series:
      - { series: 'cbq_worker_present{lane="a"}', values: 1x4 }
      - { series: 'cbq_browser_present{lane="a"}', values: 1 0 0 0 1 }
      - { series: 'cbq_worker_present{lane="retired"}', values: 0x4 }
      - { series: 'cbq_browser_present{lane="retired"}', values: 0x4 }
    alert_rule_test:
      - { eval_time: 2m, alertname: CbqBrowserAway, exp_alerts: [] }
      - eval_time: 3m
        alertname: CbqBrowserAway
        exp_alerts:
          - exp_labels: { lane: a, severity: warning }
            exp_annotations: &CbqBrowserAway
              summary: The browser of lane a does not answer.
              runbook_url: docs/runbook.md#cbqbrowseraway
      - { eval_time: 4m, alertname: CbqBrowserAway, exp_alerts: [] }

  - name: two fallbacks pass, three are drift, and a good answer ends it
    interval: 1m
    input_series:
      - { series: 'cbq_drifting_answers{lane="a", sign="proof"}', values: 0 2 3 0 }
      - { series: 'cbq_drifting_answers{lane="a", sign="typing"}', values: 0 1 0 0 }
    alert_rule_test:
      - { eval_time: 1m, alertname: CbqSiteDrift, exp_alerts: [] }
      - eval_time: 2m
        alertname: CbqSiteDrift
        exp_alerts:
          - exp_labels: { lane: a, sign: proof, severity: warning }
            exp_annotations:
              summary: Lane a has needed a fallback for proof three times in a row, so its site may have changed. Run cbq site test.
              runbook_url: docs/runbook.md#cbqsitedrift
      - { eval_time: 3m, alertname: CbqSiteDrift, exp_alerts: [] }

  - name: one of two workers stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="cbq", instance="one"}', values: 1 0 0 0 1 }
      - { series: 'up{job="cbq", instance="two"}', values: 1x4 }
    alert_rule_test:
      - { eval_time: 2m, alertname: CbqScrapeLost, exp_alerts: [] }
      - eval_time: 3m
        alertname: CbqScrapeLost
        exp_alerts:
          - exp_labels: { instance: one, severity: critical }
            exp_annotations: &CbqScrapeLost
              summary: Prometheus gets no metrics from a cbq worker. The worker or its Redis is down, and other alerts may be blind.
              runbook_url: docs/runbook.md#cbqscrapelost
      - { eval_time: 4m, alertname: CbqScrapeLost, exp_alerts: [] }

  - name: cbq is not scraped at all
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x4 }
    alert_rule_test:
      - eval_time: 3m
        alertname: CbqScrapeLost
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: *CbqScrapeLost
