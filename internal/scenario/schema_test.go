package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

// schemaCheck returns a function that holds YAML to the schema, by way of a
// validator that shares no code with its generator.
func schemaCheck(t *testing.T) func(text []byte) error {
	asJSON := func(value any) any {
		text, err := json.Marshal(value)
		if err == nil {
			value, err = validator.UnmarshalJSON(bytes.NewReader(text))
		}
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	compiler := validator.NewCompiler()
	if err := compiler.AddResource("scenario.json", asJSON(Schema())); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("scenario.json")
	return func(text []byte) error {
		var value any
		if err := yaml.Load(text, &value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(asJSON(value))
	}
}

func TestSchemaAcceptsEveryBundledScenarioAsWrittenAndAsStored(t *testing.T) {
	check := schemaCheck(t)
	if err := check(Starter); err != nil {
		t.Errorf("the starter: %v", err)
	}
	for _, name := range Names() {
		written, err := bundled.ReadFile("bundled/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		resolved, err := resolve(string(written))
		if err != nil {
			t.Fatal(err)
		}
		stored, err := resolved.YAML()
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range [][]byte{written, stored} {
			if err := check(text); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestSchemaRefusesWhatTheReaderRefuses(t *testing.T) {
	check := schemaCheck(t)
	for text, place := range map[string]string{
		"durration: 1s":                               "'durration' not allowed",
		"consumers: {procesing: 1s}":                  "'procesing' not allowed",
		"nemesis: {faults: [{kind: cut, tagret: a}]}": "'tagret' not allowed",
		"expect: {servers: {moto: {verdikt: fail}}}":  "'verdikt' not allowed",
		"nemesis: {faults: [{kind: blackhole}]}":      "/nemesis/faults/0/kind",
		"nemesis: {faults: [{kind: cut, at: 3}]}":     "/nemesis/faults/0/at",
		"expect: {verdict: passed}":                   "/expect/verdict",
		"duration: '30'":                              "/duration",
		"producers: {count: -1}":                      "/producers/count",
		"extends: sqs-standrad":                       "/extends",
		fmt.Sprint("version: ", Version+1):            "/version",
	} {
		text = "broker: sqs\n" + text
		if err := check([]byte(text)); err == nil || !strings.Contains(err.Error(), place) {
			t.Errorf("%q: got %v, want a refusal with %s", text, err, place)
		}
		if _, err := resolve(text); err == nil {
			t.Errorf("%q: the reader accepts it", text)
		}
	}
}
