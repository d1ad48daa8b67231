package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"sync"

	"parallax/ipc"
)

// routes say how the user reaches the network. They do not change once they are in use.
type routes struct {
	upstreams   []upstream
	registries  map[origin]*registry
	authorities func() *x509.CertPool // parsed at first use, which takes some milliseconds
	front       *tls.Config           // with which the proxy stands in for the registries
}

func newRoutes(authorities []byte) *routes {
	return &routes{registries: map[origin]*registry{}, authorities: sync.OnceValue(func() *x509.CertPool {
		if pool := x509.NewCertPool(); pool.AppendCertsFromPEM(authorities) {
			return pool
		}
		return nil // which stands for the system's
	})}
}

// Route sets the user's proxies and logins. It leaves out those that it cannot use, and says why.
func (p *Proxy) Route(request *ipc.RouteRequest) (*ipc.RouteReply, error) {
	r, reply := newRoutes(request.Authorities), new(ipc.RouteReply)
	for _, given := range request.Proxies {
		up, err := newUpstream(given)
		if err != nil {
			reply.Problems = append(reply.Problems, err.Error())
			continue
		}
		r.upstreams = append(r.upstreams, up)
	}
	for _, given := range request.Logins {
		if err := p.addLogin(r, given); err != nil {
			reply.Problems = append(reply.Problems, err.Error())
		}
	}
	var names []string
	for o := range r.registries {
		if o.scheme == "https" {
			names = append(names, o.host)
		}
	}
	if len(names) > 0 {
		certificate, authority, err := certify(names)
		if err != nil {
			return nil, err
		}
		r.front, reply.Authority = &tls.Config{Certificates: []tls.Certificate{certificate}}, authority
	}
	p.routes.Store(r)
	return reply, nil
}
