package sqsapi

import (
	"slices"

	"github.com/goccy/go-json"
)

// A permission is one statement of a queue's access policy, which the simulator
// stores and does not enforce.

type permissionRequest struct {
	queueRequest
	Label         string
	AWSAccountIDs []string `json:"AWSAccountIds"`
	Actions       []string
}

// isLabelled says whether a statement is the one that the request names.
func (r permissionRequest) isLabelled(statement any) bool {
	members, _ := statement.(map[string]any)
	return members["Sid"] == r.Label
}

func (c call) addPermission(q queue, r permissionRequest) (any, error) {
	switch {
	case !isName(r.Label):
		return nil, invalidParameter.with("Label must be 1 to %d letters, digits, hyphens and underscores.", maxNameLength)
	case len(r.AWSAccountIDs) == 0:
		return nil, missing("AWSAccountIds")
	case len(r.Actions) == 0:
		return nil, missing("Actions")
	}
	return c.editPolicy(q, func(statements []any) ([]any, error) {
		if slices.ContainsFunc(statements, r.isLabelled) {
			return nil, invalidParameter.with("The queue already has a permission with the Label %s.", r.Label)
		}
		return append(statements, map[string]any{
			"Sid":       r.Label,
			"Effect":    "Allow",
			"Principal": map[string]any{"AWS": oneOrList("arn:aws:iam::", r.AWSAccountIDs, ":root")},
			"Action":    oneOrList("SQS:", r.Actions, ""),
			"Resource":  arnPrefix + q.Name(),
		}), nil
	})
}

// oneOrList wraps each name, and spells a single one without a list, as policies do.
func oneOrList(prefix string, names []string, suffix string) any {
	wrapped := make([]string, len(names))
	for i, name := range names {
		wrapped[i] = prefix + name + suffix
	}
	if len(wrapped) == 1 {
		return wrapped[0]
	}
	return wrapped
}

func (c call) removePermission(q queue, r permissionRequest) (any, error) {
	return c.editPolicy(q, func(statements []any) ([]any, error) {
		if !slices.ContainsFunc(statements, r.isLabelled) {
			return nil, invalidParameter.with("The queue has no permission with the Label %.80q.", r.Label)
		}
		return slices.DeleteFunc(statements, r.isLabelled), nil
	})
}

// editPolicy replaces the statements of a queue's policy. One without any is removed.
func (c call) editPolicy(q queue, edit func(statements []any) ([]any, error)) (any, error) {
	return c.reconfigure(q, func(s *settings) error {
		policy := map[string]any{"Version": "2008-10-17", "Id": arnPrefix + q.Name() + "/SQSDefaultPolicy"}
		if stored := s.attributes[attrPolicy]; stored != "" {
			policy = nil
			if err := json.Unmarshal([]byte(stored), &policy); err != nil || policy == nil {
				return invalidParameter.with("The queue's %s is not a JSON object.", attrPolicy)
			}
		}
		statements, isList := policy["Statement"].([]any)
		if !isList && policy["Statement"] != nil {
			statements = []any{policy["Statement"]}
		}
		statements, err := edit(statements)
		if err != nil {
			return err
		}
		var edited []byte
		if policy["Statement"] = statements; len(statements) > 0 {
			if edited, err = json.Marshal(policy); err != nil {
				return err
			}
		}
		return s.set(map[string]string{attrPolicy: string(edited)})
	})
}
