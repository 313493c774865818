version: "2"
run:
  build-tags: [integration]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    # Imports run one way, as CONTRIBUTING.md draws it. A rule lists all that its
    # folder may use of ours; a trailing $ leaves out the packages below one.
    depguard:
      rules:
        history:
          files: ["${base-path}/history/**", "!$test"]
          list-mode: lax
          deny: &ours [{pkg: github.com/oncecheck/oncecheck/, desc: imports run one way}]
          allow:
            - github.com/oncecheck/oncecheck/history
        checkers:
          files: ["${base-path}/checkers/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/checkers
            - github.com/oncecheck/oncecheck/history
            - github.com/oncecheck/oncecheck/internal/words
        adapters:
          files: ["${base-path}/adapters/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/adapters
            - github.com/oncecheck/oncecheck/history
            - github.com/oncecheck/oncecheck/nemesis/wire$
            - github.com/oncecheck/oncecheck/internal/amqp10
            - github.com/oncecheck/oncecheck/internal/postgres
            - github.com/oncecheck/oncecheck/internal/wait
        nemesis:
          files: ["${base-path}/nemesis/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/nemesis
            - github.com/oncecheck/oncecheck/history
            - github.com/oncecheck/oncecheck/internal/amqp10
        workloads:
          files: ["${base-path}/workloads/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/workloads
            - github.com/oncecheck/oncecheck/adapters$
            - github.com/oncecheck/oncecheck/history
            - github.com/oncecheck/oncecheck/internal/wait
        simulator:
          files: ["${base-path}/internal/simulator/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/internal/simulator
            - github.com/oncecheck/oncecheck/internal/amqp10
        servers:
          files: ["${base-path}/internal/servers/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/internal/servers
            - github.com/oncecheck/oncecheck/adapters$
            - github.com/oncecheck/oncecheck/history
            - github.com/oncecheck/oncecheck/internal/process
            - github.com/oncecheck/oncecheck/internal/abandoned
            - github.com/oncecheck/oncecheck/internal/simulator$
            - github.com/oncecheck/oncecheck/internal/version
        services:
          files: ["${base-path}/internal/services/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/internal/services
            - github.com/oncecheck/oncecheck/adapters
            - github.com/oncecheck/oncecheck/nemesis/wire
            - github.com/oncecheck/oncecheck/internal/postgres
            - github.com/oncecheck/oncecheck/internal/process
            - github.com/oncecheck/oncecheck/internal/servers
            - github.com/oncecheck/oncecheck/internal/simulator
        subject:
          files: ["${base-path}/internal/subject/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/internal/subject
            - github.com/oncecheck/oncecheck/internal/process
        rig:
          files: ["${base-path}/internal/rig/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/internal/rig
            - github.com/oncecheck/oncecheck/internal/abandoned
            - github.com/oncecheck/oncecheck/adapters$
            - github.com/oncecheck/oncecheck/history
            - github.com/oncecheck/oncecheck/nemesis
            - github.com/oncecheck/oncecheck/internal/process
            - github.com/oncecheck/oncecheck/internal/servers
            - github.com/oncecheck/oncecheck/internal/wait
        results:
          files: ["${base-path}/results/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/oncecheck/oncecheck/results
            - github.com/oncecheck/oncecheck/checkers
            - github.com/oncecheck/oncecheck/history
            - github.com/oncecheck/oncecheck/internal/words
        drivers:
          files: ["${base-path}/internal/runner/**", "${base-path}/internal/verify/**", "${base-path}/internal/scenario/**", "${base-path}/internal/handler/**", "!$test"]
          deny:
            - {pkg: github.com/oncecheck/oncecheck/internal/runner, desc: neither driver knows the other or its callers}
            - {pkg: github.com/oncecheck/oncecheck/internal/verify, desc: neither driver knows the other or its callers}
            - {pkg: github.com/oncecheck/oncecheck/internal/suite, desc: neither driver knows the other or its callers}
            - {pkg: github.com/oncecheck/oncecheck/internal/shrink, desc: neither driver knows the other or its callers}
            - {pkg: github.com/oncecheck/oncecheck/internal/myth, desc: neither driver knows the other or its callers}
        no-broker-by-name:
          files: ["${base-path}/internal/runner/**", "${base-path}/internal/verify/**", "${base-path}/internal/scenario/**", "${base-path}/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/oncecheck/oncecheck/adapters/, desc: read what a service declares}
            - {pkg: github.com/oncecheck/oncecheck/internal/services/sqs, desc: read what a service declares}
            - {pkg: github.com/oncecheck/oncecheck/internal/services/rabbitmq, desc: read what a service declares}
            - {pkg: github.com/oncecheck/oncecheck/internal/services/servicebus, desc: read what a service declares}
            - {pkg: github.com/oncecheck/oncecheck/internal/services/postgres, desc: read what a service declares}
            - {pkg: github.com/oncecheck/oncecheck/internal/services/sqlite, desc: read what a service declares}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^(queue|sweep)\.(Check|Tell|Fates)$', msg: "go through package judge, which has the crash guard"}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: ^checkers/, linters: [forbidigo]}
formatters:
  enable: [gofmt, goimports]
