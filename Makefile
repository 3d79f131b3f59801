# Each target installs what it lacks; see .ci/install.
export PATH := $(PATH):$(CURDIR)/.tools/bin

FUZZTIME ?= 10s
SEED ?= 1
ROUNDS ?= 2000
LANES ?= 2
BENCH ?= .
NPM_BIN := .ci/node_modules/.bin

# Files in the tree that match a find(1) test, outside dot folders and node_modules.
sources = $(shell find $(1) \( -name '.?*' -o -name node_modules \) -prune -o $(2) -print 2>/dev/null)
PAGE_JS = $(call sources,browser,-name '*.js' -not -path '*/testdata/*')
MODULE_JS = $(call sources,internal,-name '*.js' -not -name '*.min.js' -not -path '*/testdata/*')
LUA = $(call sources,.,-name '*.lua')

.PHONY: build demo test test-race test-all test-tools lint lint-go lint-js lint-lua bench bench-oracle chaos soak night fuzz release-test

build:
	go build -o bin/cbq ./cmd/cbq

demo:
	@.ci/install browser redis
	@$(MAKE) --no-print-directory build
	bin/cbq demo

test-tools:
	@.ci/install browser shell redis xvfb npm llama streamlit valkey netns monitoring

# No cached results, since Go cannot see that the browser or the built binary has changed.
GO_TEST := go test -count=1 -vet=off -p 2 -parallel 3

test: test-tools
	$(GO_TEST) -short -timeout 30m ./...

test-race: test-tools
	@.ci/install cc
	$(GO_TEST) -short -race -timeout 1h ./...

test-all: test-tools
	@.ci/install libreoffice
	$(GO_TEST) -timeout 1h ./...

lint: lint-go lint-js lint-lua

lint-go:
	@.ci/install golangci-lint
	@unformatted=$$(gofmt -l $(call sources,.,-name '*.go')); \
		test -z "$$unformatted" || { echo "Run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	go vet -tags crashpoints ./internal/crashpoint
	.tools/bin/golangci-lint run
	.tools/bin/golangci-lint run --build-tags crashpoints ./internal/crashpoint

lint-js:
	@.ci/install npm
	$(if $(PAGE_JS),$(NPM_BIN)/tsc -p .ci/tsconfig.page.json)
	$(if $(MODULE_JS),$(NPM_BIN)/tsc -p .ci/tsconfig.modules.json)
	@$(NPM_BIN)/eslint --config .ci/eslint.config.js --max-warnings 0 .ci/eslint.config.js $(PAGE_JS) $(MODULE_JS)

lint-lua:
	@.ci/install luacheck
	$(if $(LUA),luacheck --quiet --config .ci/luacheckrc $(LUA))

bench: test-tools
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 ./internal/test/bench
	go test -run '^$$' -bench '$(BENCH)' -benchmem ./browser/internal/...

# ORACLE is the path of oracle's command. It runs in a network that has only loopback.
bench-oracle: test-tools
	go test -exec "unshare --map-root-user --net sh -c 'ip link set lo up && exec \"\$$@\"' sh" \
		-run '^$$' -bench WholeCommand -benchtime 1x -timeout 0 ./internal/test/bench -oracle '$(ORACLE)'

soak: test-tools
	go test -count=1 -timeout 0 -v -run '^TestBatchOverAPool' ./internal/test/e2e -rows 1000

night: test-tools
	go test -count=1 -timeout 0 -v -run '^TestNight$$' ./internal/test/e2e -night-rows 200 -night-freeze 1m

# Builds every archive and package into dist/, and tries the Debian one.
release-test:
	@.ci/install browser redis goreleaser
	goreleaser release --snapshot --clean
	go test -count=1 -v -run '^TestInstalled' ./internal/test/release -dist $(CURDIR)/dist

# Real processes under random faults; see docs/reliability.md.
chaos: test-tools
	go test -count=1 -timeout 0 -v -run '^TestChaos$$' ./internal/test/chaos -seed $(SEED) -rounds $(ROUNDS) -lanes $(LANES)

# Go fuzzes one target at a time.
fuzz:
	@set -e; for file in $$(grep -l '^func Fuzz' $(call sources,.,-name '*_test.go')); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$file); do \
			echo "$$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$(dirname $$file); \
		done; \
	done
