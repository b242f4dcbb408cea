# goreleaser release --snapshot --clean  builds everything into dist/ and publishes nothing.
version: 2
project_name: spvd

before:
  hooks:
    - go run -tags manpages ./cmd/spvd bin/generated
    - sh -c 'gzip -9nf bin/generated/man/*.1'

# The version comes from the tag, through Go's build information. It is also the
# optimizer's identity, so all platforms of one release share results.
builds:
  - &program
    id: spvd
    main: ./cmd/spvd
    binary: bin/spvd
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
  - <<: *program
    id: spvd-opt
    main: ./cmd/spvd-opt
    binary: bin/spvd-opt
  - <<: *program
    id: spvd-cc
    main: ./cmd/spvd-cc
    binary: bin/spvd-cc
  - <<: *program
    id: spvd-worker
    main: ./cmd/spvd-worker
    binary: bin/spvd-worker

# An archive is laid out as a prefix, so it can be unpacked over /usr/local or ~/.local.
archives:
  - wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - {src: client/c/spvd.h, dst: include/spvd.h}
      - {src: client/cmake/*, dst: share/cmake/spvd, strip_parent: true}
      - {src: bin/generated/man/*, dst: share/man/man1, strip_parent: true}
      - {src: bin/generated/completions/spvd.bash, dst: share/bash-completion/completions/spvd}
      - {src: bin/generated/completions/_spvd, dst: share/zsh/site-functions/_spvd}
      - {src: bin/generated/completions/spvd.fish, dst: share/fish/vendor_completions.d/spvd.fish}
      - {src: bin/generated/completions/spvd.ps1, dst: share/powershell/spvd.ps1}
      - {src: .packaging/spvd.service, dst: share/systemd/user/spvd.service}
      - {src: README.md, dst: share/doc/spvd/README.md}
      - {src: LICENSE, dst: share/doc/spvd/LICENSE}
      - {src: docs, dst: share/doc/spvd/docs}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    bindir: /usr
    section: devel
    license: Apache-2.0
    maintainer: The spvd project
    description: |-
      shader compiler cache and SPIR-V optimizer
      spvd-cc goes before glslc or glslang, and spvd-opt stands in for spirv-opt.
      Their daemon keeps every result, watches shader folders for hot reload, and
      can share results across a team.
    suggests: [glslc]
    contents:
      - {src: client/c/spvd.h, dst: /usr/include/spvd.h}
      - {src: client/cmake/*, dst: /usr/share/cmake/spvd/}
      - {src: bin/generated/man/*, dst: /usr/share/man/man1/}
      - {src: bin/generated/completions/spvd.bash, dst: /usr/share/bash-completion/completions/spvd}
      - {src: bin/generated/completions/_spvd, dst: /usr/share/zsh/vendor-completions/_spvd}
      - {src: bin/generated/completions/spvd.fish, dst: /usr/share/fish/vendor_completions.d/spvd.fish}
      - {src: .packaging/spvd.service, dst: /usr/lib/systemd/user/spvd.service}
      - {src: README.md, dst: /usr/share/doc/spvd/README.md}
      - {src: LICENSE, dst: /usr/share/doc/spvd/copyright}
      - {src: docs, dst: /usr/share/doc/spvd/docs, type: tree}
