package adaptertest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

// serverName is in a domain that never resolves, so only Endpoint.Dial can lead
// to the server.
const serverName = "broker.oncecheck.test"

// checkTLS puts a TLS terminator in front of the server.
func checkTLS(f *fixture) {
	certificate, authority := f.issueCertificate()
	terminator := f.listen(f.newRelay(), f.suite.Endpoint.Dial, &tls.Config{Certificates: []tls.Certificate{certificate}})
	endpoint := func(name string, roots *x509.CertPool) adapters.Endpoint {
		at := f.suite.Endpoint.Through(terminator)
		at.URL, at.RootCAs = new(*at.URL), roots
		at.URL.Host = name
		if f.suite.Secure != nil {
			return f.suite.Secure(at)
		}
		at.URL.Scheme += "s"
		return at
	}

	_, otherAuthority := f.issueCertificate()
	f.expectRefusal("a server of another name", endpoint("other.oncecheck.test", authority))
	f.expectRefusal("a server of another authority", endpoint(serverName, otherAuthority))
	f.expectRefusal("a server that the system does not trust", endpoint(serverName, nil))

	at, sent := endpoint(serverName, authority), f.messages(1)
	f.producerAt(at).send(sent...)
	c := f.consumerAt(at, adapters.MainQueue)
	f.expectBodies(c.consume(1, 1), bodiesSent(sent))
	c.expectNothing()
}

// issueCertificate returns a certificate for serverName from a new authority.
func (f *fixture) issueCertificate() (tls.Certificate, *x509.CertPool) {
	issue := func(template *x509.Certificate, by *tls.Certificate) tls.Certificate {
		public, private, err := ed25519.GenerateKey(nil)
		f.must("generate a key", err)
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		if by == nil {
			by = &tls.Certificate{Leaf: template, PrivateKey: private}
		}
		der, err := x509.CreateCertificate(rand.Reader, template, by.Leaf, public, by.PrivateKey)
		f.must("create a certificate", err)
		leaf, err := x509.ParseCertificate(der)
		f.must("parse a certificate", err)
		return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
	}
	authority := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Oncecheck test authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	return issue(&x509.Certificate{DNSNames: []string{serverName}}, &authority), roots
}
