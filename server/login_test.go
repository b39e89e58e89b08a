package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"lakesql/server"
)

func (s served) refusesLogin(number int, credentials, path string) {
	s.t.Helper()
	_, err := s.login(credentials, path)
	require.Equal(s.t, number, numberOf(err), "%s: %v", credentials, err)
}

func TestEachPluginWithAndWithoutTLS(t *testing.T) {
	s := serve(t, server.Config{})
	root := s.root()
	for _, plugin := range []string{"caching_sha2_password", "mysql_native_password"} {
		for _, path := range []string{"?tls=false", "?tls=skip-verify"} {
			root.run("DROP USER IF EXISTS ann", "CREATE USER ann IDENTIFIED WITH "+plugin+" BY 'a password longer than the nonce, é'")
			for range 2 { // the second login finds caching_sha2_password's cache filled
				require.Equal(t, []string{"ann@%"}, s.connect("ann:a password longer than the nonce, é", path).query("SELECT CURRENT_USER()"))
			}
			s.refusesLogin(1045, "ann:wrong", path)
			s.refusesLogin(1045, "ann", path)
		}
	}
	s.refusesLogin(1045, "nobody", "")
	s.refusesLogin(1045, "nobody:secret", "")
	s.refusesLogin(1045, "root:secret", "")
	s.refusesLogin(1049, "root", "absent")
}

func TestAccountOptions(t *testing.T) {
	s := serve(t, server.Config{})
	root := s.root("CREATE USER ann IDENTIFIED BY 'old'", "CREATE USER far@'10.%'", "CREATE USER safe REQUIRE SSL", "CREATE ROLE reader")
	s.connect("ann:old", "").run("SET PASSWORD = 'new'")
	s.refusesLogin(1045, "ann:old", "")
	root.run("ALTER USER ann ACCOUNT LOCK")
	s.refusesLogin(3118, "ann:new", "")
	s.refusesLogin(3118, "reader", "")
	s.refusesLogin(1045, "far", "")
	s.refusesLogin(3159, "safe", "?tls=false")
	require.Equal(t, []string{"Ssl_version|TLSv1.3"}, s.connect("safe", "?tls=skip-verify").query("SHOW STATUS LIKE 'Ssl_version'"))
}

func TestAccountsAndTheCertificateOutlastTheServer(t *testing.T) {
	folder := t.TempDir()
	first := serve(t, server.Config{Warehouse: folder, RootPassword: "top"})
	first.refusesLogin(1045, "root", "")
	first.connect("root:top", "").run("CREATE USER ann IDENTIFIED BY 'hers'", "GRANT SELECT ON shop.* TO ann")
	certificate, err := os.ReadFile(filepath.Join(folder, "server-cert.pem"))
	require.NoError(t, err)
	require.NoError(t, first.engine.Close())

	pinned := x509.NewCertPool()
	require.True(t, pinned.AppendCertsFromPEM(certificate))
	require.NoError(t, mysql.RegisterTLSConfig("pinned", &tls.Config{RootCAs: pinned}))
	second := serve(t, server.Config{Warehouse: folder, RequireTLS: true})
	second.refusesLogin(3159, "ann:hers", "?tls=false")
	second.refusesLogin(1045, "root", "?tls=pinned")
	require.Equal(t, []string{"GRANT USAGE ON *.* TO `ann`@`%`", "GRANT SELECT ON `shop`.* TO `ann`@`%`"}, second.connect("ann:hers", "?tls=pinned").query("SHOW GRANTS"))
}

func TestListeningBeyondLoopbackNeedsARootPassword(t *testing.T) {
	// The address is reserved for documentation, so no machine could listen on it.
	_, err := serve(t, server.Config{}).engine.Listen("192.0.2.1:0")
	require.ErrorContains(t, err, "root has no password")
}
