# Written by `go run ./deploy/generate`. Edit deploy/generate/alerts.go instead.
groups:
  - name: cbq
    rules:
      - alert: CbqUncertainRound
        expr: (max by (lane) (cbq_uncertain_rounds) or max by (lane) (last_over_time(cbq_uncertain_rounds[1h]))) > 0
        for: 0s
        labels:
          severity: critical
        annotations:
          runbook_url: docs/runbook.md#cbquncertainround
          summary: Nobody knows whether a prompt on lane {{ .Labels.lane }} was sent. The lane is held until evidence or cbq resolve settles it.
      - alert: CbqLaneHeld
        expr: (max by (lane) (cbq_oldest_hold_age_seconds)) > 900
        for: 0s
        labels:
          severity: warning
        annotations:
          runbook_url: docs/runbook.md#cbqlaneheld
          summary: Lane {{ .Labels.lane }} has been held for over 15 minutes. cbq status says by what.
      - alert: CbqNoWorker
        expr: (max by (lane) (sum without (status) (cbq_jobs{status=~"pending|running|waiting|needs_recovery"}) * (1 - cbq_worker_present))) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          runbook_url: docs/runbook.md#cbqnoworker
          summary: Lane {{ .Labels.lane }} has jobs and no worker.
      - alert: CbqBrowserAway
        expr: (max by (lane) (cbq_worker_present - cbq_browser_present)) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          runbook_url: docs/runbook.md#cbqbrowseraway
          summary: The browser of lane {{ .Labels.lane }} does not answer.
      - alert: CbqSiteDrift
        expr: (max by (lane, sign) (cbq_drifting_answers)) > 2
        for: 0s
        labels:
          severity: warning
        annotations:
          runbook_url: docs/runbook.md#cbqsitedrift
          summary: Lane {{ .Labels.lane }} has needed a fallback for {{ .Labels.sign }} three times in a row, so its site may have changed. Run cbq site test.
      - alert: CbqScrapeLost
        expr: (max by (instance) (1 - up{job="cbq"} or absent(up{job="cbq"}))) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          runbook_url: docs/runbook.md#cbqscrapelost
          summary: Prometheus gets no metrics from a cbq worker. The worker or its Redis is down, and other alerts may be blind.
