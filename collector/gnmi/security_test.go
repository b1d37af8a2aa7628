package gnmi

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	rpcstatus "google.golang.org/grpc/status"
)

func selfSigned(t *testing.T) ([]tls.Certificate, *x509.CertPool) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, pool
}

func TestSecurity(t *testing.T) {
	serverCertificate, serverPool := selfSigned(t)
	clientCertificate, clientPool := selfSigned(t)
	guarded := scripted(func(list *pb.SubscriptionList, s stream) error {
		switch password := metadata.ValueFromIncomingContext(s.Context(), "password"); {
		case slices.Equal(password, []string{"right"}):
			return answerOnce(list, s)
		case slices.Equal(password, []string{"hunter2"}):
			return rpcstatus.Error(codes.PermissionDenied, "hunter2 has expired")
		}
		return rpcstatus.Error(codes.Unauthenticated, "no")
	})
	secure := serve(t, guarded, grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: serverCertificate, ClientCAs: clientPool, ClientAuth: tls.RequireAndVerifyClientCert,
	})))
	mutual := &tls.Config{RootCAs: serverPool, Certificates: clientCertificate}
	for name, c := range map[string]struct {
		options  Options
		security Security
		want     string
	}{
		"all is right":          {secure, Security{"u", "right", mutual}, ""},
		"wrong password":        {secure, Security{"u", "wrong", mutual}, "refused the username, password"},
		"password is repeated":  {secure, Security{"u", "hunter2", mutual}, "denies this user access: <secret> has expired"},
		"unknown CA":            {secure, Security{"u", "right", &tls.Config{}}, "cannot trust the device's certificate"},
		"other name":            {secure, Security{"u", "right", &tls.Config{RootCAs: serverPool, ServerName: "other"}}, "cannot trust"},
		"no client certificate": {secure, Security{"u", "right", &tls.Config{RootCAs: serverPool}}, "the "},
		"target without TLS":    {serve(t, guarded), Security{"u", "right", mutual}, "does not speak TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Security = func() (Security, error) { return c.security, nil }
			_, err := NewClient(c.options).Once(t.Context())
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v; want %q", err, c.want)
			}
		})
	}
}
