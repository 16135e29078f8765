version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nilnil
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The bridge is a caller of Berth like any other, and reads its credentials as berth does. Its tests, demo and benchmark also start servers.
    depguard:
      rules:
        bridge:
          list-mode: lax
          files: ["$all", "!$test", "!**/internal/kubetest/**", "!**/kube/bench/**", "!**/kube/demo/**"]
          deny:
            - pkg: github.com/berth/berth/
          allow:
            - github.com/berth/berth/api
            - github.com/berth/berth/client
            - github.com/berth/berth/internal/credentials
            - github.com/berth/berth/internal/secret
            - github.com/berth/berth/internal/version
            - github.com/berth/berth/kube/
        small:
          list-mode: lax
          deny:
            - pkg: k8s.io/client-go/kubernetes
              desc: the typed clientset imports every API group, and doubles the binary
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [containedctx, noctx]
        path: _test\.go$

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/berth/berth

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
