version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    misspell:
      ignore-rules: [behaviour, colour]
  exclusions:
    generated: strict
    presets: [comments, std-error-handling]
formatters:
  enable: [gofmt]
