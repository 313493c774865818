package wire

import (
	"encoding/binary"
	"strings"
	"testing"
)

func pg(kind string, fields ...string) string {
	body := strings.Join(append(fields, ""), "\x00")
	return kind + string(binary.BigEndian.AppendUint32(nil, uint32(4+len(body)))) + body
}

const (
	pgOffer   = "\x00\x00\x00\x08\x04\xd2\x16\x2f"
	pgStartUp = "\x00\x00\x00\x09\x00\x03\x00\x00\x00"
)

var pgReady = pg("Z", "")

func pgOpening() []turn {
	return []turn{up(pgOffer), down("N"), up(pgStartUp), down(pg("R")), up(pg("p", "password")), down(pg("S", "a", "b") + pgReady)}
}

func pgConversation() []turn {
	return append(pgOpening(),
		up(pg("Q", "BEGIN"), Request), down(pg("C", "BEGIN")+pgReady, Reply),
		up(pg("P", "s1", "INSERT 1")+pg("D", "Ss1")+pg("S")), down(pg("1")+pgReady),
		up(pg("P", "", "INSERT 2")+pg("H")), down(pg("1")),
		up(pg("B", "", "")+pg("E", "")+pg("B", "", "s1")+pg("E", "")+pg("S"), Request), down(pg("C")+pg("C")+pgReady, Reply),
	)
}

func TestPostgresRoundTripsAreUnits(t *testing.T) {
	for _, size := range []int{1, 7, atOnce} {
		if last := converse(t, Postgres().NewSession(), size, pgConversation()...); last.Statement != "INSERT 2; INSERT 1" {
			t.Errorf("the last reply answers %q", last.Statement)
		}
	}
}

func TestPostgresHoldsNothingThatAPeerWaitsFor(t *testing.T) {
	converse(t, Postgres().NewSession(), 3, append(pgOpening(),
		up(pg("Q", "COPY t FROM STDIN"), Request), down(pg("G")), up(pg("d", "row")+pg("c")), down(pg("C")+pgReady, Reply),
		down(pg("A", "a notification")),
	)...)
	converse(t, Postgres().NewSession(), 3, up(pgOffer), down("S"), up("\x16\x03\x01"), down("\x16\x03"))
}

func TestPostgresFailsAStatementOnTheServer(t *testing.T) {
	session := Postgres().NewSession()
	commit := converse(t, session, atOnce, append(pgOpening(), up(pg("Q", "commit"), Request))...)
	if out := mustTamper(t, session, commit, ServerError); string(out[ToBroker]) != pg("Q", "ROLLBACK; "+postgresFailure) {
		t.Errorf("the server is sent %q", out[ToBroker])
	}
	if got := rewritten(session, ToClient, pg("C", "ROLLBACK")+pg("E", "40001")+pgReady); got != pg("E", "40001")+pgReady {
		t.Errorf("the client is sent %q", got)
	}
	wantDeclined(t, session, converse(t, session, atOnce, up(pg("Q", "rollback"), Request)), ServerError)
}

func FuzzPostgres(f *testing.F) {
	protocol := Postgres()
	protocol.Tamperings[ServerError] = protocol.Points
	fuzz(f, sample{protocol: protocol, turns: pgConversation()})
}

func TestAStatementsShapeIsTheSameForEveryMessage(t *testing.T) {
	for statement, want := range map[string]string{
		"INSERT INTO t2 (a, b)\n  VALUES ('it''s -- 1', 2.5, $3); -- note": "INSERT INTO t2 (a, b) VALUES (?, ?, $3)",
		`/* trace 7 */ RELEASE SAVEPOINT "s140_x12"`:                       "RELEASE SAVEPOINT",
		"-- ping": "",
	} {
		if got := shapeOf(statement); got != want {
			t.Errorf("%q: got %q, want %q", statement, got, want)
		}
	}
}
