package sqs

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	testKeyID  = "AKIDOFTHETEST"
	testSecret = "secret-of-the-test"
	testToken  = "token-of-the-test"
	awsHost    = "sqs.eu-west-2.amazonaws.com"
)

// isolate gives the SDK this configuration file and no other setting, and a
// local stand-in for the instance metadata service, whose requests it counts.
func isolate(t *testing.T, configuration string) (metadataRequests *atomic.Int32) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte(configuration), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file+"-absent")

	metadataRequests = new(atomic.Int32)
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		metadataRequests.Add(1)
		http.NotFound(w, r)
	}))
	t.Cleanup(metadata.Close)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.URL)
	externalIdentities.Clear()
	return metadataRequests
}

func setKeys(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", testKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", testSecret)
	t.Setenv("AWS_SESSION_TOKEN", testToken)
}

// external makes the stub stand in for the user's server at host.
func (s *stub) external(host string) *stub {
	s.at.External, s.at.URL.Host = true, host
	return s
}

func TestSigning(t *testing.T) {
	tests := []struct {
		name, host     string
		external, keys bool
		keyID, region  string
	}{
		{"own server ignores the user's keys", "127.0.0.1:1", false, true, "oncecheck-dummy-id", "us-east-1"},
		{"region from the host", awsHost, true, true, testKeyID, "eu-west-2"},
		{"region from the configuration", "sqs.test", true, true, testKeyID, "ap-south-1"},
		{"loopback with keys", "localhost:4566", true, true, testKeyID, "ap-south-1"},
		{"loopback without keys", "localhost:4566", true, false, "oncecheck-dummy-id", "ap-south-1"},
		{"loopback address without keys", "[::1]:4566", true, false, "oncecheck-dummy-id", "ap-south-1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			metadataRequests := isolate(t, "[default]\nregion = ap-south-1\ndefaults_mode = auto\n")
			if tt.keys {
				setKeys(t)
			}
			s := newStub(t, 200, `{}`)
			s.at.External, s.at.URL.Host = tt.external, tt.host
			if err := s.send(t, 1)[0]; err != nil {
				t.Fatal(err)
			}
			got := s.seen()[0].authorization
			if !strings.Contains(got, "Credential="+tt.keyID+"/") || !strings.Contains(got, "/"+tt.region+"/sqs/") {
				t.Errorf("signed with %q, want the key %s in %s", got, tt.keyID, tt.region)
			}
			if n := metadataRequests.Load(); n > 0 {
				t.Errorf("%d requests for instance metadata", n)
			}
		})
	}
}

func TestNoCredentials(t *testing.T) {
	for host, asksMetadata := range map[string]bool{awsHost: true, "sqs.test": false, "mine.eu-west-2.elb.amazonaws.com": false} {
		t.Run(host, func(t *testing.T) {
			metadataRequests := isolate(t, "")
			err := newStub(t, 200, `{}`).external(host).send(t, 1)[0]
			if err == nil || !strings.Contains(err.Error(), "no AWS credentials for "+host) {
				t.Errorf("got %v, want it to say that there are no credentials", err)
			}
			if n := metadataRequests.Load(); (n > 0) != asksMetadata {
				t.Errorf("%d requests for instance metadata", n)
			}
		})
	}
}

func TestCredentialsAreLoadedOnce(t *testing.T) {
	isolate(t, "")
	setKeys(t)
	s := newStub(t, 200, `{}`).external("sqs.test")
	s.send(t, 1)
	t.Setenv("AWS_ACCESS_KEY_ID", "CHANGED")
	s.send(t, 1)
	if seen := s.seen(); len(seen) != 2 || !strings.Contains(seen[1].authorization, testKeyID) {
		t.Errorf("the server saw %+v, want two requests with the first key", seen)
	}
}

func TestErrorsHoldNoKeys(t *testing.T) {
	expectClean := func(t *testing.T, err error, cause string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("got %v, want an error about %s", err, cause)
		}
		for _, key := range []string{testKeyID, testSecret, testToken} {
			if strings.Contains(err.Error(), key) {
				t.Errorf("%q shows %s", err, key)
			}
		}
	}
	t.Run("quoted by the server", func(t *testing.T) {
		isolate(t, "")
		setKeys(t)
		s := newStub(t, 403, `{"__type": "InvalidSignatureException", "message": "`+testKeyID+` x-amz-security-token:`+testToken+`"}`)
		expectClean(t, s.external("sqs.test").send(t, 1)[0], "InvalidSignatureException")
	})
	t.Run("printed by a credential process", func(t *testing.T) {
		isolate(t, "[default]\ncredential_process = echo "+testSecret+"\n")
		expectClean(t, newStub(t, 200, `{}`).external("sqs.test").send(t, 1)[0], "credential_process")
	})
}

func TestAWSRegion(t *testing.T) {
	tests := map[string]string{
		"sqs.us-east-1.amazonaws.com":                       "us-east-1",
		"SQS.us-east-1.amazonaws.com.":                      "us-east-1",
		"sqs-fips.us-gov-west-1.amazonaws.com":              "us-gov-west-1",
		"sqs.cn-north-1.amazonaws.com.cn":                   "cn-north-1",
		"sqs.ap-southeast-2.api.aws":                        "ap-southeast-2",
		"eu-west-1.queue.amazonaws.com":                     "eu-west-1",
		"vpce-0a1b-c2d3.sqs.eu-west-1.vpce.amazonaws.com":   "eu-west-1",
		"sqs.us-east-1.amazonaws.com.example.test":          "",
		"sqs.us-east-1.localhost.localstack.cloud":          "",
		"ec2-192-0-2-1.eu-west-1.compute.amazonaws.com":     "",
		"sqs.eu-west-1.s3.amazonaws.com":                    "",
		"vpce-0a1b.vpce-svc-1.eu-west-1.vpce.amazonaws.com": "",
	}
	for host, want := range tests {
		if got := awsRegion(host); got != want {
			t.Errorf("awsRegion(%q) = %q, want %q", host, got, want)
		}
	}
}
