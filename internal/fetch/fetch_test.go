package fetch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/common/config"
)

func TestErrorsHoldNoCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			w.Header().Set("Location", "/%zz?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
			return
		}
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprintf("refused\n%s%s.", r.Header.Get("Authorization"), password), http.StatusBadGateway)
	}))
	defer server.Close()
	for _, c := range []struct {
		path, want string
		settings   config.HTTPClientConfig
	}{
		{"/", "refused Token <secret>.", config.HTTPClientConfig{Authorization: &config.Authorization{Type: "Token", Credentials: "hush"}}},
		{"/", "refused Basic <secret><secret>.", config.HTTPClientConfig{BasicAuth: &config.BasicAuth{Username: "me", Password: "hush"}}},
		{"/moved?key=hush", "no URL", config.HTTPClientConfig{}},
	} {
		client, _ := config.NewClientFromConfig(c.settings, "test")
		request, _ := http.NewRequest(http.MethodGet, server.URL+c.path, nil)
		_, err := Do(client, request, http.StatusOK) //nolint:bodyclose // there is none
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
