version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - nolintlint
    - unconvert
  exclusions:
    presets:
      - std-error-handling
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
formatters:
  enable:
    - gofmt
