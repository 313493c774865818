package scenario

import (
	"bytes"
	"embed"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/oncecheck/oncecheck/nemesis"
)

//go:embed bundled/*.yaml
var bundled embed.FS

// Starter is a commented scenario to begin from.
//
//go:embed starter.yaml
var Starter []byte

// Names lists the bundled scenarios.
func Names() []string {
	files, _ := fs.Glob(bundled, "bundled/*.yaml")
	for i, file := range files {
		files[i] = stem(file)
	}
	slices.Sort(files)
	return files
}

// Load returns the bundled scenario of that name, or else reads a file.
func Load(nameOrPath string) (Scenario, error) {
	if slices.Contains(Names(), nameOrPath) {
		text, err := bundled.ReadFile(path.Join("bundled", nameOrPath+".yaml"))
		if err != nil {
			return Scenario{}, err
		}
		return Parse(nameOrPath, text)
	}
	text, err := readFile(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrPath, `./\`) {
		return Scenario{}, &Error{File: nameOrPath, Problem: "no such file or bundled scenario" + suggest(nameOrPath, Names())}
	}
	if err != nil {
		return Scenario{}, &Error{Problem: err.Error()}
	}
	return Parse(nameOrPath, text)
}

// Parse reads a scenario from the text of the named file.
func Parse(file string, text []byte) (Scenario, error) {
	d := newDecoder(file)
	root, err := d.document(text)
	if err != nil {
		return Scenario{}, err
	}
	s := defaults()
	if base := d.peek(root, "extends"); base != "" {
		if base, err = Choose("bundled scenario", base, Names()); err != nil {
			return Scenario{}, d.errorf("extends", "%v", err)
		}
		if s, err = Load(base); err != nil {
			return Scenario{}, err
		}
		s.Description, s.Expect = "", defaults().Expect
	}
	s.Name = stem(file)
	if err := d.decode(root, reflect.ValueOf(&s).Elem(), ""); err != nil {
		return Scenario{}, err
	}
	s.Extends, s.source = "", d.source
	return s, nil
}

// storedSchedule is the file in which a run keeps its faults.
type storedSchedule struct {
	Faults nemesis.Schedule `yaml:"faults"`
}

// ScheduleYAML returns a schedule as a file that [LoadSchedule] reads back.
func ScheduleYAML(schedule nemesis.Schedule) ([]byte, error) { return Dump(storedSchedule{schedule}) }

// LoadSchedule reads a stored schedule.
func LoadSchedule(file string) (nemesis.Schedule, error) {
	var stored storedSchedule
	d := newDecoder(file)
	d.anyWords = true // Each fault names all its targets, of which a run may have thousands.
	err := d.read(&stored)
	return stored.Faults, err
}

// ReadInto fills the struct that into points at from a YAML file, by the rules
// and with the errors of a scenario file.
func ReadInto(file string, into any) (Places, error) {
	d := newDecoder(file)
	err := d.read(into)
	return Places{d.source}, err
}

func (d *decoder) read(into any) error {
	text, err := readFile(d.file)
	if err != nil {
		return &Error{Problem: err.Error()}
	}
	root, err := d.document(text)
	if err != nil {
		return err
	}
	return d.decode(root, reflect.ValueOf(into).Elem(), "")
}

// Places knows where each key stood in a file that [ReadInto] has read.
type Places struct{ source source }

// Errorf reports a mistake at a key.
func (s Places) Errorf(key, format string, args ...any) error {
	return s.source.errorf(key, format, args...)
}

func newDecoder(file string) *decoder {
	return &decoder{source: source{file: file, lines: map[string]int{}}}
}

// document parses a file that holds one YAML document.
func (d *decoder) document(text []byte) (*yaml.Node, error) {
	if err := checkSize(text, d.anyWords); err != nil {
		return nil, d.errorf("", "%v", err)
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for {
		var document yaml.Node
		err := loader.Load(&document)
		var syntax *yaml.LoadError
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, d.errorf("", `the file is empty; "checker init" writes one to begin from`)
		case errors.Is(err, io.EOF):
			return root, d.checkVersion(root)
		case errors.As(err, &syntax):
			line, problem := explainSyntax(text, syntax)
			return nil, &Error{File: d.file, Line: line, Problem: "not valid YAML: " + problem + quoteLine(text, line)}
		case err != nil:
			return nil, d.errorf("", "%v", err)
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, &Error{File: d.file, Line: document.Line, Problem: "a second document begins here, but a file holds one scenario"}
		default:
			root = document.Content[0]
		}
	}
}

// checkVersion comes first: a newer file's new keys are no spelling mistakes.
func (d *decoder) checkVersion(root *yaml.Node) error {
	if version, _ := strconv.Atoi(d.peek(root, "version")); version > Version {
		return d.errorf("version", "this is scenario format %d, but this release reads up to %d: upgrade Oncecheck", version, Version)
	}
	return nil
}

// noBreakSpace comes with text that is pasted from a web page. To YAML it is a letter.
const (
	noBreakSpace        = "\u00a0"
	noBreakSpaceProblem = "a no-break space stands where a plain one must"
)

// explainSyntax looks first for causes that cannot be seen in an editor, which
// the parser reports on a later line or on none.
func explainSyntax(text []byte, syntax *yaml.LoadError) (line int, problem string) {
	for content := range bytes.Lines(text) {
		if line++; syntax.Mark.Line > 0 && line > syntax.Mark.Line {
			break
		}
		if !utf8.Valid(content) {
			return line, "save the file as UTF-8; another encoding shows"
		}
		if bytes.Contains(content, []byte(":"+noBreakSpace)) || bytes.HasPrefix(bytes.TrimLeft(content, " -"), []byte(noBreakSpace)) {
			return line, noBreakSpaceProblem
		}
	}
	return syntax.Mark.Line, syntax.Message
}

// quoteLine shows a line with its tabs and other invisible characters spelt out.
func quoteLine(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return ", in " + strconv.Quote(clip(string(bytes.TrimRight(line, "\r\n"))))
		}
	}
	return ""
}

// peek returns the value of a top-level key.
func (d *decoder) peek(root *yaml.Node, key string) string {
	if root.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(root.Content, 2) {
			if pair[0].Value == key {
				d.lines[key] = pair[0].Line
				return strings.TrimSpace(pair[1].Value)
			}
		}
	}
	return ""
}

func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }
