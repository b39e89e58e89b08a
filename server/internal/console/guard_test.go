package console

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/catalog"
	"lakesql/internal/memory"
	"lakesql/server/internal/session"
	"lakesql/storage"
)

// The other tests are in package server. This one makes up the client's address.
func TestClientsBeyondLoopbackNeedTLSAndAPassword(t *testing.T) {
	store, err := storage.New(storage.Options{IO: "portable"})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	tables, err := catalog.Open(t.Context(), store, catalog.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, tables.Close()) }()
	host, err := session.NewHost(t.Context(), session.Options{Store: store, Catalog: tables, Budget: memory.NewBudget(1 << 30), MaxConnections: 1})
	require.NoError(t, err)
	defer func() { require.NoError(t, host.Close()) }()
	routes := (&Listener{host: host}).routes()

	status := func(path string, secure *tls.ConnectionState, password ...string) int {
		request, answer := httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil), httptest.NewRecorder()
		request.RemoteAddr, request.TLS = "192.0.2.1:5000", secure
		if password != nil {
			request.SetBasicAuth("root", password[0])
		}
		routes.ServeHTTP(answer, request)
		return answer.Code
	}
	secure := &tls.ConnectionState{}
	require.Equal(t, http.StatusUnauthorized, status("/", secure))
	require.Equal(t, http.StatusUnauthorized, status("/", secure, ""))

	require.NoError(t, host.Accounts().SetRootPassword(t.Context(), "secret"))
	require.Equal(t, http.StatusOK, status("/", secure, "secret"))
	require.Equal(t, http.StatusForbidden, status("/", nil, "secret"))
	require.Equal(t, http.StatusTemporaryRedirect, status("/", nil))
	require.Equal(t, http.StatusOK, status("/healthz", nil))
}
