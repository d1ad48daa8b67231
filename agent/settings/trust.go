package settings

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// TrustVariables name the whole list of authorities for one tool or another.
var TrustVariables = strings.Fields(`SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO
	NIX_SSL_CERT_FILE DENO_CERT HEX_CACERTS_PATH`)

// NodeTrust names the authorities that node adds to its own.
const NodeTrust = "NODE_EXTRA_CA_CERTS"

var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// Bundle returns, as PEM, the authorities of the system and those that the user's tools are told to trust.
func (s *Settings) Bundle(u User) []byte {
	paths := slices.Clone(s.Authorities)
	for _, name := range append(TrustVariables, NodeTrust) {
		paths = append(paths, u.variable(name))
	}
	if i := slices.IndexFunc(systemBundles, func(path string) bool { _, err := os.Stat(path); return err == nil }); i >= 0 {
		paths = append(paths, systemBundles[i])
	}
	return append(certificatesAt(paths...), certificatesIn(s.inline)...)
}

// NodeBundle returns those that the user adds to node's own.
func (u User) NodeBundle() []byte { return certificatesAt(u.variable(NodeTrust)) }

func certificatesAt(paths ...string) (all []byte) {
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if filepath.IsAbs(path) {
			text, _, _ := load(path) // the tool will say what is wrong with it
			all = append(all, certificatesIn(text)...)
		}
	}
	return all
}

// certificatesIn takes nothing else from a text, in which a key may stand too.
func certificatesIn(text string) []byte {
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	all := make([]byte, 0, len(text)+1)
	for _, block := range strings.Split(text, begin)[1:] {
		if body, _, whole := strings.Cut(block, end); whole {
			all = append(all, begin+body+end+"\n"...)
		}
	}
	return all
}

// JavaAuthorities returns, as PEM, those of the JDK in a folder. Both formats of its list
// hold them unencrypted, so they are found by how a certificate begins.
func JavaAuthorities(jdk string) (all []byte) {
	const header, version3 = 8, "\xa0\x03\x02\x01\x02"
	store, _ := os.ReadFile(filepath.Join(jdk, "lib/security/cacerts")) // the caller has others
	for at := 0; ; {
		next := bytes.Index(store[at:], []byte(version3))
		if next < 0 {
			return all
		}
		start := at + next - header
		if at += next + len(version3); start < 0 || string(store[start:start+2]) != "\x30\x82" {
			continue
		}
		if end := start + 4 + int(binary.BigEndian.Uint16(store[start+2:])); at <= end && end <= len(store) {
			all, at = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: store[start:end]})...), end
		}
	}
}

// KeyStore returns a list of authorities in Java's format JKS, with its usual password.
func KeyStore(bundle []byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	big := binary.BigEndian
	text := func(to []byte, s string) []byte { return append(big.AppendUint16(to, uint16(len(s))), s...) }
	var entries []byte
	var count uint32
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		count++
		entries = big.AppendUint64(text(big.AppendUint32(entries, trustedCertificate), strconv.Itoa(int(count))), 0)
		entries = append(big.AppendUint32(text(entries, "X.509"), uint32(len(block.Bytes))), block.Bytes...)
	}
	store := append(big.AppendUint32(big.AppendUint32(big.AppendUint32(nil, magic), version), count), entries...)
	sum := sha1.Sum(append([]byte("\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00tMighty Aphrodite"), store...))
	return append(store, sum[:]...)
}
