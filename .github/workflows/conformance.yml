name: Conformance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  reference:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: 1.26.x
      - run: go build ./cmd/mcp-conform
      - uses: ./
        with:
          url: http://127.0.0.1:8080/mcp
          command: ./mcp-conform serve --ttl 2s --max-sessions 32
          flags: >-
            --revision all --fail-on advice --ttl 2s --fill-cap 32
            --slow-tool 'slow={"ms":2500}' --push-tool push --ask-tool ask
            --require sessions,delete,get-stream,resumption,handshake,modern
          artifact: reference

  # A server with a known fault: the baseline keeps the job green until the fault changes.
  everything:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
        working-directory: fixtures/servers
      - uses: ./
        with:
          working-directory: fixtures/servers
          url: http://127.0.0.1:3001/mcp
          command: node node_modules/@modelcontextprotocol/server-everything/dist/index.js streamableHttp
          flags: --only delete
          baseline: ../../.github/everything-baseline.yaml
          artifact: everything
