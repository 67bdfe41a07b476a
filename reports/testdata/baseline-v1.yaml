# Findings that are accepted for now.

version: 1
findings:
  # Fixed upstream, not yet released.
  - id: delete.then-post-404
    status: fail
    reason: The SDK answers 400.
  - id: session.missing-id-400
    revision: "2025-11-25"
    status: warn # a SHOULD
    reason: "Old clients send no ID: café's do."
