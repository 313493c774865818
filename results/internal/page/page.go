// Package page is the frame of every HTML page: one file that holds its own
// style and script, and is forbidden to load anything else.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/oncecheck/oncecheck/internal/words"
)

//go:embed *.html *.css *.js
var assets embed.FS

// Page is one kind of page.
type Page struct {
	parsed func() (*template.Template, error)
}

// New returns the page whose templates match any of the space-separated
// patterns, the later overriding the earlier. They define "title",
// "nav" and "main". They may use the templates of parts.html and chart.html,
// the functions number, seconds, clip and capital, and funcs.
func New(files fs.FS, patterns string, funcs template.FuncMap) Page {
	return Page{sync.OnceValues(func() (*template.Template, error) {
		style, script := join("page.css", "chart.css", "overview.css", "sweep.css"), join("filter.js", "chart.js")
		policy := fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s'; img-src data:; base-uri 'none'; form-action 'none'",
			digest(style), digest(script))
		frame, err := template.New("layout.html").Funcs(funcs).Funcs(template.FuncMap{
			"style":  func() template.CSS { return template.CSS(style) },
			"script": func() template.JS { return template.JS(script) },
			"policy": func() string { return policy },
			"number": words.Number, "seconds": words.Seconds, "clip": words.Clip, "capital": words.Capital,
		}).ParseFS(assets, "*.html")
		if err != nil {
			return nil, err
		}
		return frame.ParseFS(files, strings.Fields(patterns)...)
	})}
}

// Write writes the page for data.
func (p Page) Write(w io.Writer, data any) error {
	parsed, err := p.parsed()
	if err != nil {
		return err
	}
	return parsed.Execute(w, data)
}

func join(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		content, _ := assets.ReadFile(name) // It is embedded.
		all.Write(content)
	}
	// Browsers hash the text after they have dropped the carriage returns that
	// a checkout on Windows adds.
	return strings.ReplaceAll(all.String(), "\r", "")
}

func digest(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
