# Servers that "make servers" installed come first.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

CHECKER := bin/checker
LINTER := .tools/bin/golangci-lint
LINTER_VERSION := v2.15.0
ACTIONLINT := .tools/bin/actionlint
ACTIONLINT_VERSION := v1.7.12

# Flags for checker, as in: make test-sqs ARGS='--seed 7 --runtime builtin'
ARGS :=
# What dist builds, if not all, as in: make dist PLATFORMS='linux/arm64 darwin/arm64'
PLATFORMS :=

.PHONY: help build test test-sqs test-rabbitmq test-servicebus myth test-integration test-docker servers lint bench campaign nightly dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/checker
	go build -o $(CHECKER) ./cmd/checker

# These tests mostly wait, so more run at once than there are cores. lint does the vetting.
test: ## Run the tests that need only Go
	go test -p 8 -parallel 8 -vet off ./...

test-sqs: build ## Run SQS under faults and write a report
	$(CHECKER) run sqs-standard $(ARGS)

test-rabbitmq: build ## The same for RabbitMQ; needs Docker, or "make servers" first
	$(CHECKER) run rabbitmq-quorum $(ARGS)

test-servicebus: build ## The same for Service Bus
	$(CHECKER) run servicebus-peek-lock $(ARGS)

myth: build ## Show that exactly-once delivery is a myth, and what to do instead
	$(CHECKER) myth $(ARGS)

servers: ## Install the pinned third-party servers into .tools
	scripts/install-servers.sh

test-integration: servers ## Run the tests against real servers, containers and Chromium
	scripts/integration.sh native
	scripts/integration.sh docker

test-docker: ## Run only the tests of the docker runtime
	scripts/integration.sh docker

$(LINTER):
	GOBIN=$(CURDIR)/.tools/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

$(ACTIONLINT):
	GOBIN=$(CURDIR)/.tools/bin go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)

lint: $(LINTER) $(ACTIONLINT) ## Run golangci-lint and the type check on all code, and actionlint on the workflows
	$(LINTER) run
	go build ./...
	go vet -tags integration ./...
	$(ACTIONLINT)

bench: servers ## Measure the speed targets, each beside its baseline
	go test -tags integration -run '^$$' -bench . -p 1 -timeout 60m ./...

campaign: build servers ## Show soundness: no false alarm in 200 runs, and each planted bug caught in 20
	scripts/campaign.sh

nightly: build ## The slow tests, every bundled scenario on native servers and the simulator, the campaign and every platform
	scripts/install-servers.sh --nightly
	status=0; for step in 'integration.sh nightly-native -timeout 2h' 'integration.sh nightly-docker' nightly.sh campaign.sh dist.sh; do \
		scripts/$$step || status=1; \
	done; exit $$status

dist: ## Build the release archives and their checksums into dist/
	scripts/dist.sh $(PLATFORMS)

clean: ## Remove the binary, the archives and the installed servers, but no results
	rm -rf bin dist .tools
