// Package reference is a complete MCP server, small enough to study.
//
// A [Server] is an http.Handler for the Streamable HTTP transport, and also
// speaks stdio. On one endpoint it serves the handshake era (revisions
// 2025-03-26, 2025-06-18 and 2025-11-25, with sessions and resumable streams) and
// the modern era (2026-07-28, with neither). A tool is one Go function, given to
// [AddTool], which serves every revision and transport through its [Call].
//
// To follow one request from the socket to a tool and back, read http.go,
// post.go, dispatch.go, tool.go and reply.go, in that order. Where a comment
// cites an ID such as (delete.then-post-404), `mcp-conform explain` gives the rule.
package reference
