//go:build integration

package results

import (
	"strings"
	"testing"
)

func browseVerification(t *testing.T, b *tab) {
	var html strings.Builder
	if err := WriteVerification(&html, markedUpVerification()); err != nil {
		t.Fatal(err)
	}
	b.open(html.String())
	b.want(`document.querySelectorAll("img, #pwned").length`, "0")
	b.wantShown(".sweep tbody th", "after "+markup, "after "+markup)
	b.wantNoSidewaysScroll()

	// A failed cell leads to its story, which opens.
	b.want(`document.querySelectorAll(".story[open]").length`, "1")
	b.click(".sweep tr:last-child a")
	b.want(`document.querySelectorAll(".story[open]").length`, "2")
}
