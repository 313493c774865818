package fence

import (
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, row := range []struct {
		refusal Refusal
		yes, no string
	}{
		{Refusal{Protocol: UDP, Address: "localhost:8126"}, "localhost:8126 127.0.0.1:8126 [::1]:8126 0.0.0.0:8126 LocalHost", "localhost:8125 127.0.0.2:8126 db:8126 /8126 :8126"},
		{Refusal{Protocol: TCP, Address: "127.0.0.2:5432"}, "127.0.0.2:5432 [::ffff:127.0.0.2]:5432 127.0.0.2", "localhost:5432 127.0.0.2:1"},
		{Refusal{Protocol: DNS, Address: "db.invalid"}, "db.invalid:5432 DB.invalid. db.invalid", "db invalid:5432 localhost"},
		{Refusal{Protocol: HTTP, Address: "api.invalid:443"}, "api.invalid:443 api.invalid", "api.invalid:80"},
		{Refusal{Protocol: Unix, Address: "/no/such/agent.sock"}, "/no/such/agent.sock /no//such/./agent.sock", "/no/such agent.sock localhost"},
		{Refusal{Protocol: Unix, Address: "@agent"}, "@agent", "agent /agent"},
	} {
		for want, addresses := range map[bool]string{true: row.yes, false: row.no} {
			for _, written := range strings.Fields(addresses) {
				if row.refusal.Matches(written) != want {
					t.Errorf("%v matches %s: %t", row.refusal, written, !want)
				}
			}
		}
	}
}

func TestBadAddressesAreNamed(t *testing.T) {
	for _, written := range []string{"", ":80", "db:0", "db:65536", "db:http", "http://db:80", "./agent.sock", "a b"} {
		if err := CheckAddress(written); err == nil || !strings.Contains(err.Error(), `"`+written+`"`) {
			t.Errorf("%q gives %v", written, err)
		}
	}
	if err := New().Allow(t.Context(), "localhost"); err == nil {
		t.Error("a whole host was allowed")
	}
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"localhost:80", "[::1]:1", "db.invalid", "@a", "::ffff:127.0.0.2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := parseAddress(text); err == nil && !(Refusal{Address: a.String()}).Matches(text) {
			t.Errorf("%q is printed as %q, which does not match it", text, a)
		}
		parseDenial(text)
	})
}

func TestSearchDomainsAreTakenOff(t *testing.T) {
	if got := withoutSearchDomain("db.invalid.corp.invalid", []string{"other.invalid", "corp.invalid."}); got != "db.invalid" {
		t.Error(got)
	}
}

func TestContainersAreRecognised(t *testing.T) {
	for line, want := range map[string]string{
		"docker run --rm app":                          "docker",
		"cd app && A=1 exec /usr/bin/podman run app":   "podman",
		"sudo -E docker compose -f a.yaml \\\n  up -d": "docker",
		"docker-compose up":                            "docker-compose",
		"timeout 5 nerdctl start app":                  "nerdctl",
		"echo docker run":                              "",
		"docker --version; ./worker run":               "",
		"./worker --mode docker run":                   "",
	} {
		if got := ContainerTool([]string{"sh", "-c", line}); got != want {
			t.Errorf("%q gives %q", line, got)
		}
	}
	if ContainerTool([]string{"docker", "run", "app"}) != "docker" {
		t.Error("a plain command is missed")
	}
	if !(Refusal{Protocol: Unix, Address: "/a/docker.sock"}).IsContainerEngine() || (Refusal{Protocol: Unix, Address: "/a/redis.sock"}).IsContainerEngine() {
		t.Error("an engine's socket is not told from another")
	}
}

func TestSandboxTexts(t *testing.T) {
	profile := sandboxProfile([]address{{ip: loopback4, port: 80}, {path: `/a") (allow network*) ("\`}}, "tag")
	for _, want := range []string{`(deny network-outbound (with message "tag"))`, `(remote ip "localhost:80")`, `"/a\") (allow network*) (\"\\"`} {
		if !strings.Contains(profile, want) {
			t.Errorf("no %s in\n%s", want, profile)
		}
	}
	for message, want := range map[string]string{
		"Sandbox: node(71) deny(1) network-outbound remote:*:6379\ntag":   "localhost:6379",
		"Sandbox: node(71) deny(1) network-outbound 127.0.0.2:443\ntag":   "127.0.0.2:443",
		"Sandbox: node(71) deny(1) network-outbound /private/a b.sock\nt": "/private/a b.sock",
		"Sandbox: cat(71) deny(1) file-read-data /private/etc/hosts":      "",
	} {
		if got, ok := parseDenial(message); got.Address != want || ok != (want != "") {
			t.Errorf("%q gives %v", message, got)
		}
	}
}
