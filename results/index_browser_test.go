//go:build integration

package results

import (
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/oncecheck/oncecheck/history"
)

func browseIndex(t *testing.T, b *tab) {
	page := indexPageOf(t, madeUpIndex())
	b.open(page)
	b.wantNoSidewaysScroll()
	b.click("#cases [data-choose=surprise]")
	b.wantShown("#cases [data-item] th", "s2 seed 1")
	b.do(chromedp.SendKeys(chromedp.CSS("#trends input"), "s5"))
	b.wantShown("#trends [data-item] th", "s5fauxqs (native)")

	b.open(indexPageOf(t, markedUpIndex(markup)))
	b.wantNoSidewaysScroll()
	b.want(`document.querySelectorAll("img, #pwned").length`, "0")
	b.wantShown(".trouble li, .trouble .command, .kept th b", markup, markup, markup, markup)

	b.withoutScripts(page)
	b.wantShown("button, input")
	b.wantShown(".nights time", "1 Jan", "2 Jan")
}

func browseComparison(t *testing.T, b *tab) {
	page := comparisonPageOf(t, comparisonOf(t, 1, traffic{messages: 2000, faultEvery: 300}, failingTraffic))
	b.open(page)
	b.wantNoSidewaysScroll()
	b.do(chromedp.SendKeys(chromedp.CSS("#fates input"), "1400"))
	b.wantShown("#fates [data-item] td", "delivered once", "lost")
	b.click(".timeline:last-child [data-move=in]")
	b.want(`[...document.querySelectorAll(".plot .track")].map(t => t.viewBox.baseVal.width)`, "1000,500")

	b.open(comparisonPageOf(t, comparisonOf(t, 0, history.Memory{}, inconclusiveTraffic, passingTraffic)))
	b.wantNoSidewaysScroll()
	b.open(comparisonPageOf(t, markedUpComparison(t)))
	b.want(`document.querySelectorAll("img, #pwned").length`, "0")
	b.wantShown(".facts b", markup, markup)

	b.withoutScripts(page)
	b.wantShown("button, input")
	b.wantShown(".fates summary", "4 messages", "2 messages")
}

func (b *tab) wantNoSidewaysScroll() {
	b.t.Helper()
	for _, width := range []int64{360, 1200} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.want(`document.documentElement.scrollWidth - document.documentElement.clientWidth`, "0")
	}
}

// withoutScripts opens a page as a reader who has turned them off.
func (b *tab) withoutScripts(page string) {
	b.t.Helper()
	call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.open(page)
}
