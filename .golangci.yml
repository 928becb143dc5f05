version: "2"
linters:
  default: standard
  disable: [govet] # scripts/lint runs go vet itself
  enable: [errorlint, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars, rowserrcheck]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Package opaque reaches these through a type constraint, which the linter does not follow.
      - linters: [unused]
        text: '(heldTree|heldValues|heldSlice|heldStandIn|heldTranscript|heldRecord|heldLocator|\(\*Box\[V\]\)\.box) is unused'
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
