# Findings of mcp-conform that are accepted for now. Give each a reason.
# An entry whose check passes fails the run: delete it, or use --update-baseline.

version: 1
findings:
  - id: delete.then-post-404
    status: fail
    reason: It answers 400 to every session ID that it does not hold.
  - id: delete.then-get-404
    status: fail
    reason: It answers 400 to every session ID that it does not hold.
  - id: delete.twice-404
    status: warn
    reason: It answers 400 to every session ID that it does not hold.
