version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - makezero
    - misspell # With no locale, so that British spelling passes.
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    errcheck:
      exclude-functions:
        # There is nowhere left to report that a terminal or a client has gone.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^app\.App\.Ledger$', msg: commands go through Client and View }
        - { pattern: '^(ledger\.Ledger|inspect\.View|callers\.Store)\.(Step|On[A-Z]\w*)$', msg: only the ledger's own packages take steps }
    gocritic:
      disabled-checks:
        - appendAssign # Flags every list that is built from a fresh one.
    govet:
      enable: [nilness, unusedwrite]
    staticcheck:
      # The QF checks are an editor's suggestions, not faults.
      checks: [all, "-QF*"]

    # The table of imports in docs/architecture.md. A lax rule allows what it
    # does not deny, and the longer of two matching prefixes wins.
    depguard:
      rules:
        chromedp:
          files: ["!${config-path}/browser/*.go"]
          deny:
            - { pkg: github.com/chromedp, desc: only browser/ works a tab }
        cobra:
          files: ["!${config-path}/internal/cli/**", "!${config-path}/internal/test/release/**"]
          deny:
            - { pkg: github.com/spf13/cobra, desc: only internal/cli parses commands }
            - { pkg: github.com/spf13/pflag, desc: only internal/cli parses commands }
        openai:
          files: ["!${config-path}/internal/server/openai/*_test.go"]
          deny:
            - { pkg: github.com/openai, desc: "it is slow to compile, so one package's tests have it" }
        testkit:
          files: ["!$test", "!${config-path}/internal/test/testkit/**"]
          deny:
            - { pkg: cbq/internal/test/testkit, desc: the test kit is for tests }
        tasks:
          files: ["${config-path}/tasks/**"]
          list-mode: lax
          allow: [cbq/tasks]
          deny:
            - { pkg: cbq/, desc: tasks/ imports nothing of ours }
        browser-storage:
          files: ["${config-path}/browser/**"]
          deny:
            - { pkg: github.com/redis, desc: browser/ knows no Redis }
            - { pkg: github.com/hibiken, desc: browser/ knows no queue }
        browser:
          files: ["${config-path}/browser/**", "!$test"]
          list-mode: lax
          allow: [cbq/browser, cbq/tasks, cbq/internal/crashpoint]
          deny:
            - { pkg: cbq/, desc: "browser/ imports only tasks, and never the stand-in" }
        enqueue:
          files: ["${config-path}/enqueue/**", "!$test"]
          list-mode: lax
          allow: [cbq/enqueue, cbq/tasks, cbq/internal/folder, cbq/browser/site, cbq/internal/ledger, cbq/internal/redisconn, cbq/internal/keys, cbq/internal/crashpoint]
          deny:
            - { pkg: cbq/, desc: "enqueue/ imports only tasks, site profiles and the ledger" }
            - { pkg: cbq/internal/ledger/rounds, desc: only a worker takes a job through a round }
        worker:
          files: ["${config-path}/worker/**", "!$test"]
          list-mode: lax
          allow:
            - cbq/worker
            - cbq/tasks
            - cbq/browser
            - cbq/metrics
            - cbq/internal/ledger
            - cbq/internal/artifact
            - cbq/internal/awake
            - cbq/internal/lease
            - cbq/internal/redisconn
            - cbq/internal/transcript
            - cbq/internal/keys
            - cbq/internal/crashpoint
          deny:
            - { pkg: cbq/, desc: "worker/ imports no producer, no command and never the stand-in" }
            - { pkg: cbq/internal/ledger/admit, desc: a worker adds no job }
            - { pkg: cbq/internal/ledger/batches, desc: a worker adds no job }
        answer:
          files: ["${config-path}/worker/internal/answer/**", "!$test"]
          list-mode: strict
          allow: [cbq/tasks] # the decision has no clock, Redis or browser
        commands:
          files: ["${config-path}/internal/cli/**", "!${config-path}/internal/cli/app/**", "!${config-path}/internal/cli/service/**"]
          list-mode: lax
          allow: [cbq/internal/ledger/inspect]
          deny:
            - { pkg: cbq/internal/ledger, desc: "commands go through enqueue; only app and service wire up a worker" }
            - { pkg: github.com/redis, desc: commands go through enqueue }
        app:
          files: ["${config-path}/internal/cli/app/**"]
          deny:
            - { pkg: cbq/internal/server, desc: what all commands share serves nothing }
        servers:
          files: ["${config-path}/internal/server/*/*.go", "${config-path}/internal/batch/**", "${config-path}/internal/fields/**", "!$test"]
          list-mode: lax
          allow:
            - cbq/enqueue
            - cbq/tasks
            - cbq/internal/batch
            - cbq/internal/completion
            - cbq/internal/fields
            - cbq/internal/folder
            - cbq/internal/ledger/callers
            - cbq/internal/ledger/inspect
            - cbq/internal/server/bulk
            - cbq/internal/transcript
          deny:
            - { pkg: cbq/, desc: "the API, MCP and batch files go through enqueue" }
            - { pkg: github.com/redis, desc: "the API, MCP and batch files go through enqueue" }
        metrics:
          files: ["${config-path}/metrics/**", "!$test"]
          list-mode: lax
          allow: [cbq/metrics, cbq/tasks, cbq/internal/ledger]
          deny:
            - { pkg: cbq/, desc: metrics/ imports only tasks and the ledger }
        main:
          files: ["${config-path}/cmd/**", "!$test"]
          list-mode: lax
          allow: [cbq/internal/cli]
          deny:
            - { pkg: cbq/, desc: main only calls internal/cli }
        standin:
          files: ["${config-path}/internal/standin/**"]
          deny:
            - { pkg: cbq/browser, desc: the stand-in shares no code with the driver }
            - { pkg: cbq/worker, desc: the stand-in shares no code with the driver }

  exclusions:
    rules:
      # These wire up a worker.
      - linters: [forbidigo]
        path: internal/cli/(app|service)/
        text: Client and View
      - linters: [forbidigo]
        path: internal/ledger/
      # A deferred clean-up has nothing to save; code that writes checks its own Close.
      - linters: [errcheck]
        source: '^\s*defer .*\.(Close|CloseNow|Remove|RemoveAll)\('
