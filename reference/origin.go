package reference

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// checkOrigin keeps web pages away from a server that was not meant for them,
// DNS rebinding included, and lets the allowed ones read its replies.
func (s *Server) checkOrigin(w http.ResponseWriter, r *http.Request) *refusal {
	name := (&url.URL{Host: r.Host}).Hostname()
	if !isLoopback(name) && !listed(s.opts.AllowedHosts, name) && !listed(s.opts.AllowedHosts, r.Host) { // security.host-checked
		return refuse(http.StatusForbidden, "host %q is not among this server's allowed hosts", r.Host)
	}
	origin := header(r, "Origin")
	if origin == "" {
		return nil // not a browser
	}
	u, err := url.Parse(origin)
	if (err != nil || !isLoopback(u.Hostname())) && !listed(s.opts.AllowedOrigins, origin) { // security.origin-403
		return refuse(http.StatusForbidden, "origin %q is not among this server's allowed origins", origin)
	}
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After") // http.cors-usable
	h.Add("Vary", "Origin")
	return nil
}

func (s *Server) servePreflight(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Allow", s.allowedMethods())
	if header(r, "Origin") != "" {
		h.Set("Access-Control-Allow-Methods", s.allowedMethods())
		// Each tool may have Mcp-Param headers of its own, so no fixed list would do.
		h["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
		h.Add("Vary", "Access-Control-Request-Headers")
		h.Set("Access-Control-Max-Age", "7200")
	}
	w.WriteHeader(http.StatusNoContent)
}

func isLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}

func listed(allowed []string, value string) bool {
	return slices.ContainsFunc(allowed, func(entry string) bool {
		return entry == "*" || strings.EqualFold(strings.TrimSuffix(entry, "/"), value)
	})
}

func checkOrigins(origins []string) error {
	for _, origin := range origins {
		u, err := url.Parse(origin)
		if origin != "*" && (err != nil || u.Scheme == "" || u.Host == "" || len(u.Path) > 1) {
			return fmt.Errorf("allowed origin %q must be a scheme and a host, such as https://app.example.com", origin)
		}
	}
	return nil
}

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		if host == "" || strings.Contains(host, "/") {
			return fmt.Errorf("allowed host %q must be a name with no scheme or path, such as mcp.example.com", host)
		}
	}
	return nil
}
