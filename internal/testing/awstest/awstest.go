// Package awstest gives tests the AWS emulator that scripts/with-aws has started.
package awstest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const account = "123456789012"

// Cloud stands between the engine and moto. It is the engine's proxy as well as
// its endpoint, so that a request for any other host ends here and fails the test.
type Cloud struct {
	moto    *url.URL
	gateway *httptest.Server

	mu       sync.Mutex
	services map[string]int // requests since the last call of Usage
	gate     *gate
}

// gate holds the requests for one operation until it is opened.
type gate struct {
	operation string
	arrived   chan struct{}
	opened    chan struct{}
}

var signedService = regexp.MustCompile(`/([a-z0-9-]+)/aws4_request`)

func emulator(t testing.TB) *url.URL {
	address := os.Getenv("TFCLOSURE_TEST_AWS")
	if address == "" {
		t.Skip("TFCLOSURE_TEST_AWS is not set; run this under scripts/with-aws")
	}
	moto, err := url.Parse(address)
	require.NoError(t, err)
	require.True(t, net.ParseIP(moto.Hostname()).IsLoopback(), "TFCLOSURE_TEST_AWS must be like http://127.0.0.1:5000")
	return moto
}

// Backend returns the configuration of a locking s3 backend in a new bucket.
func Backend(t testing.TB) string {
	c, bucket := &Cloud{moto: emulator(t)}, strings.ToLower(rand.Text())
	c.Send(t, http.MethodPut, "/"+bucket, nil, nil)
	return fmt.Sprintf(`terraform {
  backend "s3" {
    bucket       = %q
    key          = "state"
    region       = "us-east-1"
    endpoints    = { s3 = %q }
    access_key   = "dummy"
    secret_key   = "dummy"
    use_lockfile = true

    use_path_style              = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
    skip_requesting_account_id  = true
  }
}
`, bucket, c.moto)
}

// New returns the emulator, emptied.
func New(t testing.TB) *Cloud {
	moto := emulator(t)
	c := &Cloud{moto: moto, services: map[string]int{}}
	forward := httputil.NewSingleHostReverseProxy(moto)
	forward.Transport = &http.Transport{}
	c.gateway = httptest.NewUnstartedServer(nil)
	host := c.gateway.Listener.Addr().String()
	c.gateway.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// S3 Control puts the account before the endpoint's host.
		if strings.TrimPrefix(r.Host, account+".") != host {
			t.Errorf("a request was meant for %s", r.Host)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		c.admit(r)
		forward.ServeHTTP(w, r)
	})
	c.gateway.Start()
	t.Cleanup(c.gateway.Close)

	c.Send(t, http.MethodPost, "/moto-api/reset", nil, nil)
	return c
}

func (c *Cloud) admit(r *http.Request) {
	c.mu.Lock()
	if match := signedService.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		c.services[match[1]]++
	}
	g := c.gate
	c.mu.Unlock()
	if g != nil && r.Header.Get("X-Amz-Target") == g.operation {
		select {
		case g.arrived <- struct{}{}:
			<-g.opened
		case <-g.opened:
		}
	}
}

// Hold stops each request for an operation, and announces it, until open is called.
func (c *Cloud) Hold(operation string) (arrived <-chan struct{}, open func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := &gate{operation, make(chan struct{}), make(chan struct{})}
	c.gate = g
	return g.arrived, sync.OnceFunc(func() { close(g.opened) })
}

// Usage returns the number of requests to each service since it was last called.
func (c *Cloud) Usage() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	services := c.services
	c.services = map[string]int{}
	return services
}

// Environment leaves out whatever could lead to a real account, or to someone's own ledger.
func (c *Cloud) Environment() []string {
	foreign := regexp.MustCompile(`(?i)^(AWS_|TFCLOSURE_|GIT_|TF_(VAR_|CLI_ARGS|WORKSPACE|DATA_DIR|PLUGIN_CACHE)|[a-z]+_proxy=)`)
	return append(slices.DeleteFunc(os.Environ(), foreign.MatchString),
		"AWS_ENDPOINT_URL="+c.gateway.URL, "HTTP_PROXY="+c.gateway.URL, "HTTPS_PROXY="+c.gateway.URL,
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "CHECKPOINT_DISABLE=1", "TF_INPUT=0",
	)
}

// Send goes straight to moto, as someone at the console would.
func (c *Cloud) Send(t testing.TB, method, path string, header http.Header, body []byte) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, c.moto.JoinPath(path).String(), bytes.NewReader(body))
	require.NoError(t, err)
	if header != nil {
		request.Header = header
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", answer)
	return answer
}

// Call runs an operation of one of the JSON services.
func (c *Cloud) Call(t testing.TB, region, service, operation, input string) []byte {
	t.Helper()
	return c.Send(t, http.MethodPost, "/", http.Header{
		"Authorization": {"AWS4-HMAC-SHA256 Credential=dummy/20260101/" + region + "/" + service + "/aws4_request, SignedHeaders=host, Signature=0"},
		"Content-Type":  {"application/x-amz-json-1.1"},
		"X-Amz-Target":  {operation},
	}, []byte(input))
}
