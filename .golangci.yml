version: "2"
run:
  build-tags: [integration]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
