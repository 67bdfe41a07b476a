package engine

import (
	"net/http"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// IsGatewayError reports whether x got what a proxy says when it has no reply from the server. 520 to 530 are Cloudflare's.
func IsGatewayError(x *wire.Exchange) bool {
	status := x.Status()
	return status == http.StatusBadGateway || status == http.StatusGatewayTimeout || status >= 520 && status <= 530
}

// IsLost reports whether the network or a gateway may be all that went wrong with x.
func IsLost(x *wire.Exchange) bool { return x.Err() != nil || IsGatewayError(x) }

// AgainIfLost repeats a lost request once. It is for scenarios, which unlike checks get no second try.
func (t *T) AgainIfLost(send func() *wire.Exchange) *wire.Exchange {
	x := send()
	if !IsLost(x) {
		return x
	}
	t.supersede(x)
	return send()
}

// cameFromElsewhere reports whether a request got what a proxy or a login page sends in the place of a server that has gone.
func cameFromElsewhere(x *wire.Exchange) bool {
	signIn := x.OK() && x.MediaType() == "text/html" || x.Status()/100 == 3
	return x.Request.RPCID() != "" && (signIn || IsGatewayError(x))
}

// isShutOut reports whether x got what every request gets once a token has run out, an address is banned or a route has gone.
func isShutOut(x *wire.Exchange) bool {
	return HaveStatus(http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound).Holds(x)
}
