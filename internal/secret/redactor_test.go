package secret_test

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/secret"
)

func newRedactor(t testing.TB) (*secret.Redactor, *secret.Set) {
	dir, set := t.TempDir(), new(secret.Set)
	if err := os.WriteFile(filepath.Join(dir, "billing.py"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return secret.NewRedactor(set, dir, "CREATE TABLE ledger"), set
}

func TestOnlyHarmlessValuesStay(t *testing.T) {
	r, _ := newRedactor(t)
	for _, value := range []string{
		"", "true", "8080", "250ms", "DEBUG", "us-east-1", "application/json", "http://127.0.0.1:8080", "ledger", "billing.py",
		"${QUEUE_URL}", "${EFFECT_URL}/refunds", "order-{{id}}", "postgres://${PGUSER}:${PGPASSWORD}@${PGHOST}/${PGDATABASE}",
	} {
		if got := r.Value("SETTING", value); got != value {
			t.Errorf("%q is hidden", value)
		}
	}
	for _, value := range []string{
		"swordfish", "x9", "123456", "4242 4242 4242 4242", "!#%^*", "пароль", "k3y${PORT}", "${URL}/T0K3N", "amqp://test:test@localhost",
	} {
		if got := r.Value("SETTING", value); got != secret.Mask {
			t.Errorf("%q stays", value)
		}
	}
	if r.Value("DB_PASSWORD", "postgres") != secret.Mask || r.Value("DB_PASSWORD", "${PGPASSWORD}") == secret.Mask {
		t.Error("a name is not heeded")
	}
}

func TestCommands(t *testing.T) {
	r, _ := newRedactor(t)
	for line, want := range map[string]string{
		`A=k3y B='two words' N=4 python3 -B billing.py reconcile`: `A=# B=# N=4 python3 -B billing.py reconcile`,
		`celery -A billing worker --pool solo --tenant acme`:      `celery -A billing worker --pool solo --tenant #`,
		`mysql -pswordfish --user=me2x -h "$HOST" "--x=k3y"`:      `mysql -p# --user=# -h "$HOST" #`,
		`java -Dkey=k3y -Xmx1g -jar billing.py`:                   `java -Dkey=# -X# -jar billing.py`,
		`redis-cli auth swordfish >$STATE_DIR/out # k3y`:          `redis-cli auth # >$STATE_DIR/out ##`,
		`export A=k3y; echo "$(x --y k3y)" ${B:-k3y} azN5c2s=`:    `export A=#; echo "$(x --y #)" ${B:-#} #`,
		`echo 'k3y`: `#`,
	} {
		if got := strings.ReplaceAll(r.Line(line), secret.Mask, "#"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got := r.Script("seed swordfish <<E\nk3y\nE"); strings.Contains(got, "sword") || strings.Contains(got, "k3y") || !strings.HasPrefix(got, "seed ") {
		t.Error(got)
	}
	if got := strings.Join(r.Command([]string{"bash", "-ec", "x --a=k3y", "--b", "k3y"}), " "); got != "bash -ec x --a=[secret] --b [secret]" {
		t.Error(got)
	}
}

func TestABodyKeepsItsShape(t *testing.T) {
	r, set := newRedactor(t)
	got := r.Body(`{"id": "{{id}}", "n": {{number}}, "amount": 5, "card": 4242424242424242, "a": ["sword\u0066ish", true]}`)
	if want := `{"id": "{{id}}", "n": {{number}}, "amount": 5, "card": [secret], "a": ["[secret]", true]}`; got != want {
		t.Error(got)
	}
	if got := r.Body("<a id='{{id}}'>t0ken99</a>") + set.Hide(" swordfish t0ken99"); got != "[secret] [secret] [secret]" {
		t.Error(got)
	}
}

func TestEscapedValuesAreMasked(t *testing.T) {
	const value = "Ab \"c\\d'e/<f>&é\n😀gH"
	var set secret.Set
	set.Add(value)
	inJSON := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted[1 : len(quoted)-1])
	}
	for _, form := range []string{
		value, inJSON(value), inJSON(inJSON(value)), url.QueryEscape(value), url.PathEscape(url.PathEscape(value)), html.EscapeString(value),
		strings.Trim(strconv.QuoteToASCII(value), `"`), strings.ReplaceAll(value, "'", `'\''`), strings.ReplaceAll(value, "'", `'"'"'`),
		`Ab \"c\\d'e\/<f>&\u00e9\n\ud83d\ude00gH`, `Ab "c\\d\'e/<f>&\xc3\xa9\n\xf0\x9f\x98\x80gH`,
	} {
		if got := set.HideKnown("(" + form + ")"); got != "([secret])" {
			t.Errorf("%s gives %s", form, got)
		}
	}
	for _, before := range []string{"", "u", "u:"} {
		if got := set.HideKnown(base64.StdEncoding.EncodeToString([]byte(before + value + "!"))); len(got) > len(secret.Mask)+8 {
			t.Errorf("base64 gives %s", got)
		}
	}
}

func TestMaskedKeysStayApart(t *testing.T) {
	var set secret.Set
	set.Add("k3y-one", "k3y-two")
	if got := set.HideKey("k3y-one") + set.HideKey("k3y-two") + set.HideKey("k3y-one") + set.HideKey(" 7"); got != "[secret] #1[secret] #2[secret] #1 7" {
		t.Error(got)
	}
}

func TestLogsStayReadable(t *testing.T) {
	r, set := newRedactor(t)
	r.Line("LEVEL=info TEAM=rest PASSWORD=secret python3 billing.py reconcile --queue orders --port 8080 --table ledger")
	const log = "info billing.py: reconcile orders on 8080 into ledger, restarting, [secret]"
	if got := set.Hide(log + `\nrest`); got != log+`\n[secret]` {
		t.Error(got)
	}
}

func FuzzRedactor(f *testing.F) {
	for _, seed := range []string{`A=1 x --y "$z"`, `{"a": [{{id}}, "b"]}`, "cat <<E\n$a\nE", "\xff'\\"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		const planted = "Zq81xKp04Lm7"
		var set secret.Set
		r := secret.NewRedactor(&set, dir, "")
		r.Body(text)
		r.Script(text)
		if stored := r.Value("A", text+" "+planted); stored != secret.Mask || strings.Contains(set.Hide(text+" "+planted), planted) {
			t.Errorf("%q is stored as %q", text, stored)
		}
	})
}
