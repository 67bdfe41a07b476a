# Version 1 of the format. Every later release must read this file as it stands.
version: 1
url: http://127.0.0.1:3000/mcp
command: [npm, start]
token: ${MCP_TOKEN}
header:
  X-Tenant: tenant-${TENANT}
  X-Template: $${literal}
ttl: 2s
fill-cap: 50
long: true
slow-tool: slow={"ms":500}
require: [sessions, delete]
skip: http
fail-on: warn
junit: reports/junit.xml
