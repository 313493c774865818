//go:build integration

package results

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"github.com/oncecheck/oncecheck/history"
)

// The pages share one Chromium, since starting it is most of what they cost.
func TestPagesInABrowser(t *testing.T) {
	browser := newTab(t)
	browser.open("")
	for name, browse := range map[string]func(*testing.T, *tab){
		"every report": browseEveryReport, "markup stays text": browseMarkup, "foreign content is refused": browseForeignContent,
		"zoom": browseZoom, "filters": browseFilters, "without scripts": browseWithoutScripts, "index": browseIndex, "comparison": browseComparison,
		"verification": browseVerification,
	} {
		t.Run(name, func(t *testing.T) { browse(t, tabIn(browser.ctx, t)) })
	}
}

func browseEveryReport(t *testing.T, b *tab) {
	for _, s := range []Summary{
		summaryOf(t, passingTraffic), summaryOf(t, failingTraffic), summaryOf(t, inconclusiveTraffic),
		summaryOf(t, history.Memory{}), markedUpSummary(t), crowdedSummary(),
	} {
		b.open(reportOf(t, s))
		b.want(`document.querySelector("h1 strong").textContent.toLowerCase()`, s.Verdict.String())
		b.wantNoSidewaysScroll()
	}
	for scheme, colour := range map[string]string{"light": "rgb(246, 247, 249)", "dark": "rgb(15, 19, 25)"} {
		call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		b.want(`getComputedStyle(document.body).backgroundColor`, colour)
	}
}

func browseMarkup(t *testing.T, b *tab) {
	b.open(reportOf(t, markedUpSummary(t)))
	b.want(`document.querySelectorAll("img, #pwned").length`, "0")
	b.want(`document.title`, "Fail: "+markup+" · Oncecheck")
	b.wantShown("h1 span", markup)
	b.wantShown(".facts b", markup)
	b.wantShown("#finding-1 [open] summary b", "Message "+markup)
}

// This also shows that a tab does hear of what the other tests rule out.
func browseForeignContent(t *testing.T, b *tab) {
	page := reportOf(t, summaryOf(t, passingTraffic))
	b.open(strings.Replace(page, "<main>", `<main><script>window.ran = true</script><img src="other.png">`, 1))
	b.want(`window.ran`, "undefined")
	complaints := b.takeComplaints()
	for _, want := range []string{"script-src", "img-src", "request: "} {
		if !slices.ContainsFunc(complaints, func(c string) bool { return strings.Contains(c, want) }) {
			t.Errorf("no complaint has %q: %q", want, complaints)
		}
	}
}

func browseZoom(t *testing.T, b *tab) {
	b.open(reportOf(t, summaryOf(t, failingTraffic)))
	// wantView checks the part of the run, in thousandths, that every track shows.
	wantView := func(from, width float64) {
		t.Helper()
		views := evaluate[[][2]float64](b, `[...document.querySelectorAll(".track")].map(t => [t.viewBox.baseVal.x, t.viewBox.baseVal.width])`)
		if len(views) == 0 || slices.ContainsFunc(views, func(v [2]float64) bool { return math.Abs(v[0]-from)+math.Abs(v[1]-width) > 5 }) {
			t.Errorf("the tracks show %v, want [%v %v]", views, from, width)
		}
	}
	b.click("[data-move=in]")
	wantView(250, 500)
	b.click("[data-move=later]")
	wantView(500, 500)
	b.want(`document.querySelector(".axis text").textContent`, "1.2 s")
	b.click("[data-move=reset]")
	wantView(0, 1000)

	track := evaluate[map[string]float64](b, `document.querySelector(".plot .track").getBoundingClientRect().toJSON()`)
	x, y := func(part float64) float64 { return track["left"] + part*track["width"] }, track["top"]+20
	b.do(chromedp.MouseClickXY(x(0.5), y))
	wantView(0, 1000)
	b.want(`document.querySelector(".key b").textContent`, "998") // 78 messages were sent in that step of 78.125 ms.
	b.do(chromedp.DragAndDropXY(x(0.6), y, x(0.4), y))
	wantView(400, 200)

	// Message 700 was lost at 0.7 s of 2.016 s.
	b.click("#finding-1 [data-from]")
	wantView(700/2.016-1000.0/32, 1000.0/16)
}

func browseFilters(t *testing.T, b *tab) {
	page := reportOf(t, summaryOf(t, failingTraffic))
	search := func(section, words string) {
		b.open(page)
		b.do(chromedp.SendKeys(chromedp.CSS(section+" input"), words))
	}
	search("#findings", "Message 1400")
	b.wantShown(".story summary b", "Message 1400")
	search("#findings", "timed out")
	b.wantShown(".finding h3 code", "producer-resend")
	search("#findings", "140")
	b.wantShown(".finding")
	b.want(`document.querySelector("#findings [data-nothing]").checkVisibility()`, "true")
	search("#faults", "cut")
	b.wantShown("#faults [data-item] th", "cut #2 ", "cut #4 ", "cut #6 ")

	b.click("[data-choose=lost]")
	b.wantShown(".story summary b", "Message 700", "Message 1400")
	b.click(`a[href="#finding-2"]`)
	b.wantShown("#finding-2 h3 code", "producer-resend")

	// This message is none of the examples.
	page = reportOf(t, summaryOf(t, traffic{messages: 2000, loseEvery: 100, resendEvery: 100}))
	search("#findings", "1901")
	b.wantShown(".finding h3 code, .story summary b", "producer-resend", "20 messages")
}

func browseWithoutScripts(t *testing.T, b *tab) {
	b.withoutScripts(reportOf(t, summaryOf(t, failingTraffic)))
	b.wantShown("button, input")
	b.wantShown(".axis text", "0 s", "0.5 s", "1 s", "1.5 s", "2 s")
	b.wantShown(".lane a", "lost", "duplicated")
	b.want(`document.querySelector(".step:not(.head) svg").checkVisibility()`, "true")
}

// BenchmarkOpeningAReport times Chromium until it has loaded and painted the
// report of a million messages with 10,000 anomalies. The processor time of the
// page's own thread is what a busy machine does not change.
func BenchmarkOpeningAReport(b *testing.B) {
	browser, page := newTab(b), reportOf(b, summaryOf(b, millionMessages))
	browser.open("")
	busy := 0.0
	for b.Loop() {
		tab := tabIn(browser.ctx, b)
		call(tab, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
		tab.open(page)
		_, err := chromedp.Run(tab.ctx, chromedp.CaptureScreenshot())
		noError(b, err)
		measured, err := chromedp.Call(tab.ctx, performance.GetMetrics, cdp.Empty{})
		noError(b, err)
		for _, metric := range measured.Metrics {
			if metric.Name == "TaskDuration" {
				busy += metric.Value
			}
		}
	}
	b.ReportMetric(1000*busy/float64(b.N), "thread-ms/op")
}
