package secret

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// assignment matches "NAME=value" and "--flag=value".
	assignment = regexp.MustCompile(`(?s)^(-{0,2}[A-Za-z_][\w.-]*=)(.*)$`)
	flag       = regexp.MustCompile(`^(?:--?|-[A-Za-z]|--[A-Za-z][A-Za-z-]*\d?)$`)
	// A backslash escapes anything, but in double quotes only these.
	escape       = regexp.MustCompile(`(?s)\\(.)`)
	quotedEscape = regexp.MustCompile("\\\\([\"$`\\\\])")
	// letters may be several flags, a flag with one dash, or one with its value attached.
	letters = regexp.MustCompile(`^-[A-Za-z]{2,3}$`)
)

// Command returns a program and its arguments as they may be stored. Plain words
// that follow no flag are kept, as subcommands.
func (r *Redactor) Command(argv []string) []string {
	stored := slices.Clone(argv)
	for i := 1; i < len(argv); i++ {
		if i == 2 && isShell(argv[0], argv[1]) {
			stored[i] = r.Line(argv[i])
		} else if kept, hidden := r.argument(argv[i-1], argv[i], true); hidden {
			stored[i] = kept + Mask
		}
	}
	if len(argv) == 1 && strings.ContainsAny(argv[0], " \n") && !r.isFile(argv[0]) {
		stored[0] = r.Line(argv[0])
	}
	return stored
}

func isShell(program, option string) bool {
	return slices.Contains([]string{"sh", "ash", "bash", "dash", "zsh"}, filepath.Base(program)) && letters.MatchString(option+"c") && strings.HasSuffix(option, "c")
}

// argument says whether a word of a command has to go, and which start of it may stay.
func (r *Redactor) argument(previous, word string, keepPlain bool) (kept string, hidden bool) {
	followsFlag := strings.HasPrefix(previous, "-") && previous != "--" && !strings.Contains(previous, "=")
	named := IsName(previous) && (followsFlag || plainWords.MatchString(previous))
	switch parts := assignment.FindStringSubmatch(word); {
	case flag.MatchString(word), letters.MatchString(word):
		return "", false
	case named:
		return "", r.hides(previous, word)
	case parts != nil && strings.Trim(parts[2], "=") != "": // Base64 ends so too.
		return parts[1], r.hides(strings.TrimSuffix(parts[1], "="), parts[2])
	case len(word) > 2 && word[0] == '-' && word[1] != '-':
		// Go's and Java's flags have one dash, and -p takes a password in many a client.
		if harmless(word, r.public) || plainWords.MatchString(word) && (word[1] != 'p' || word == "-password") {
			return "", false
		}
		return word[:2], r.hides("", word[2:])
	case !followsFlag && plainWords.MatchString(word):
		// Masking such words everywhere would leave no log readable.
		return "", !keepPlain && !harmless(word, r.public) && !r.isFile(word)
	}
	return "", r.hides("", word)
}

// Line returns a line for the shell as it may be stored, as [Redactor.Command] would.
func (r *Redactor) Line(line string) string { return r.line(line, true) }

// Script is like [Redactor.Line], but keeps no argument that is not harmless.
func (r *Redactor) Script(line string) string { return r.line(line, false) }

func (r *Redactor) line(line string, keepPlain bool) string {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(line), "")
	if err != nil {
		r.remember(line)
		return Mask
	}
	var spans []span
	judged := map[*syntax.Word]bool{}
	judge := func(word *syntax.Word, kept string, hidden bool) {
		at := spanOf(word, line)
		if judged[word] = true; hidden {
			if strings.HasPrefix(line[at.from:at.to], kept) {
				at.from += len(kept)
			}
			spans = append(spans, at)
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Comment:
			if r.hides("", node.Text) {
				at := spanOf(node, line)
				spans = append(spans, span{min(at.from+1, at.to), at.to})
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				judge(node.Value, "", r.hides(node.Name.Value, textOf(node.Value.Parts, escape)))
			}
		case *syntax.CallExpr:
			previous := ""
			for i, word := range node.Args {
				text := textOf(word.Parts, escape)
				kept, hidden := r.argument(previous, text, keepPlain || i == 0)
				judge(word, kept, hidden)
				previous = text
			}
		case *syntax.Word:
			if !judged[node] && len(node.Parts) > 0 {
				judge(node, "", r.hides("", textOf(node.Parts, escape)))
			}
		}
		return true
	})
	return mask(line, spans)
}

func spanOf(node syntax.Node, line string) span {
	to := min(int(node.End().Offset()), len(line))
	return span{min(int(node.Pos().Offset()), to), to}
}

// textOf returns a word without its quotes, and with a variable for whatever the shell fills in.
func textOf(parts []syntax.WordPart, escape *regexp.Regexp) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(textOf(part.Parts, quotedEscape))
		default:
			text.WriteString("${_}")
		}
	}
	return text.String()
}
