name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      # For network namespaces, and KVM where the runner has it.
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
