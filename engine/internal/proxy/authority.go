package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// certify makes a certificate for the hosts, and returns the authority that signed it, as PEM.
// That authority can vouch for no other host, and its key is forgotten here.
func certify(names []string) (_ tls.Certificate, authority []byte, _ error) {
	from := time.Now().Add(-24 * time.Hour)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "parallax session " + rand.Text()[:8]}, NotBefore: from, NotAfter: from.AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign, PermittedDNSDomainsCritical: true,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "parallax proxy"}, NotBefore: root.NotBefore, NotAfter: root.NotAfter, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	constrain(root, leaf, names)
	rootKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey)
	if err == nil {
		root, err = x509.ParseCertificate(signed) // which has the id of its key, for the leaf to name
	}
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	signed, err = x509.CreateCertificate(rand.Reader, leaf, root, leafKey.Public(), rootKey)
	authority = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: leafKey}, authority, err
}

// constrain names something of each kind, since a kind that is left out is not constrained at all.
func constrain(root, leaf *x509.Certificate, names []string) {
	alone := func(ip net.IP) *net.IPNet {
		if short := ip.To4(); short != nil {
			ip = short
		}
		return &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))}
	}
	root.PermittedDNSDomains, root.PermittedIPRanges = []string{"invalid"}, []*net.IPNet{alone(net.IPv4zero)}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			root.PermittedIPRanges, leaf.IPAddresses = append(root.PermittedIPRanges, alone(ip)), append(leaf.IPAddresses, ip)
		} else {
			root.PermittedDNSDomains, leaf.DNSNames = append(root.PermittedDNSDomains, name), append(leaf.DNSNames, name)
		}
	}
}
