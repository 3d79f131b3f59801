version: 2
project_name: cbq

before:
  hooks:
    - go run ./internal/test/release/manual bin/share

builds:
  - main: ./cmd/cbq
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - README.md
      - docs/*
      - { src: bin/share/man, dst: man }
      - { src: bin/share/completions, dst: completions }
      - { src: internal/server/dashboard/assets/lib/*/LICENSE, dst: licenses }

nfpms:
  - formats: [deb]
    maintainer: The cbq project
    description: A durable queue in front of a chat web app that is open in your own browser
    section: utils
    recommends: [redis-server | valkey-server, chromium | google-chrome-stable]
    contents:
      - { src: bin/share/man/, dst: /usr/share/man/man1/ }
      - { src: bin/share/completions/cbq.bash, dst: /usr/share/bash-completion/completions/cbq }
      - { src: bin/share/completions/cbq.zsh, dst: /usr/share/zsh/vendor-completions/_cbq }
      - { src: bin/share/completions/cbq.fish, dst: /usr/share/fish/vendor_completions.d/cbq.fish }
      - { src: README.md, dst: /usr/share/doc/cbq/README.md }
      - { src: docs/, dst: /usr/share/doc/cbq/docs/ }
      - { src: internal/server/dashboard/assets/lib/*/LICENSE, dst: /usr/share/doc/cbq/licenses }
      - { src: deploy/systemd/, dst: /usr/lib/systemd/user/ }

snapshot:
  version_template: "{{ incpatch .Version }}-{{ .ShortCommit }}"
