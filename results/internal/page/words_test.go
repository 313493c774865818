package page

import "testing"

func TestWords(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Number(0), "0"}, {Number(999), "999"}, {Number(1_234_567), "1,234,567"}, {Number(-123_456), "-123,456"},
		{Seconds(1_234_567_890), "1.235 s"},
		{Clip(3, "abc"), "abc"}, {Clip(2, "aéb"), "a…"},
		{Capital(""), ""}, {Capital("élan"), "Élan"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
