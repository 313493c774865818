# Servers that "make servers" installed come first.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

CHECKER := bin/checker
LINTER := .tools/bin/golangci-lint
LINTER_VERSION := v2.15.0
INTEGRATION := go test -tags integration -vet off -count 1 -timeout 15m
# The tests in files with the integration tag; "make test" runs the others.
INTEGRATION_TESTS = $(shell find * -name '*_test.go' | xargs grep -l '^//go:build integration' | \
	xargs sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/^\1$$/p' | paste -s -d '|' -)

# Flags for checker, as in: make test-sqs ARGS='--seed 7 --runtime builtin'
ARGS :=

.PHONY: help build test test-sqs test-rabbitmq test-servicebus test-integration test-docker servers lint bench campaign nightly clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/checker
	go build -o $(CHECKER) ./cmd/checker

# These tests mostly wait, so more run at once than there are cores. lint does the vetting.
test: ## Run the tests that need only Go
	go test -p 8 -parallel 8 -vet off -timeout 5m ./...

test-sqs: build ## Run SQS under faults and write a report
	$(CHECKER) run sqs-standard $(ARGS)

test-rabbitmq: build ## The same for RabbitMQ; needs Docker, or "make servers" first
	$(CHECKER) run rabbitmq-quorum $(ARGS)

test-servicebus: build ## The same for Service Bus
	$(CHECKER) run servicebus-peek-lock $(ARGS)

servers: ## Install the pinned third-party servers into .tools
	scripts/install-servers.sh

test-integration: servers ## Run the tests against real servers, containers and Chromium
	$(INTEGRATION) -p 2 -run '$(INTEGRATION_TESTS)' -skip Docker ./...
	$(MAKE) test-docker

test-docker: ## Run only the tests of the docker runtime
	scripts/with-docker.sh $(INTEGRATION) -p 2 -run Docker ./...

$(LINTER):
	GOBIN=$(CURDIR)/.tools/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

lint: $(LINTER) ## Run golangci-lint and the type check on all code
	$(LINTER) run
	go build ./...
	go vet -tags integration ./...

bench: ## Measure the speed targets, each beside its baseline
	go test -run '^$$' -bench . -p 1 -timeout 60m ./...

campaign: build servers ## Show soundness: no false alarm in 200 runs, and each planted bug caught in 20
	scripts/campaign.sh

nightly: build ## Every bundled scenario on native servers and the simulator, then the campaign
	scripts/install-servers.sh --nightly
	$(CHECKER) suite --runtime native --parallel 2
	$(CHECKER) suite --runtime builtin --seeds 10 --parallel 12
	scripts/campaign.sh

clean: ## Remove the binary and the installed servers, but no results
	rm -rf bin .tools
