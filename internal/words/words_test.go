package words

import "testing"

func TestWords(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Number(0), "0"}, {Number(999), "999"}, {Number(1_234_567), "1,234,567"}, {Number(-123_456), "-123,456"},
		{Seconds(1_234_567_890), "1.235 s"},
		{Clip(3, "abc"), "abc"}, {Clip(2, "aéb"), "a…"},
		{Count(1, "delivery"), "1 delivery"}, {Count(0, "delivery"), "0 deliveries"}, {Count(2, "key"), "2 keys"},
		{Were(1, "fault"), "1 fault was"}, {Were(2, "fault"), "2 faults were"},
		{Printable("a\x1b\nb"), "a  b"}, {ShellWord("a/b.c"), "a/b.c"}, {ShellWord("it's"), `'it'\''s'`},
		{Capital(""), ""}, {Capital("élan"), "Élan"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
