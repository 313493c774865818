package fence

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	engineSocket = regexp.MustCompile(`/(docker|docker\.raw|docker-cli|podman|containerd|crio|buildkitd)\.sock$`)
	// containerCommand matches the words of one simple command that runs something in
	// a container. Assignments and wrappers may come first.
	containerCommand = regexp.MustCompile(`^(?:(?:\w+=\S*|-\S*|\d\S*|exec|env|sudo|time|timeout|nice|nohup|setsid|command|then|do|else) )*` +
		`(?:\S*/)?(docker|podman|nerdctl|finch|ctr|docker-compose|podman-compose)(?: \S+)*? (?:run|up|start|exec)(?: |$)`)
)

// ContainerTool returns the tool by which a command plainly starts a container,
// such as "docker", or else "". One that a script starts shows only when it is
// refused: see [Refusal.IsContainerEngine].
func ContainerTool(argv []string) string {
	commands := []string{strings.Join(argv, " ")}
	if len(argv) > 2 && slices.Contains([]string{"sh", "ash", "bash", "dash", "zsh"}, filepath.Base(argv[0])) && strings.HasSuffix(argv[1], "c") {
		commands = strings.FieldsFunc(strings.ReplaceAll(argv[2], "\\\n", " "), func(r rune) bool { return strings.ContainsRune(";&|(){}\n", r) })
	}
	for _, command := range commands {
		if match := containerCommand.FindStringSubmatch(strings.Join(strings.Fields(command), " ")); match != nil {
			return match[1]
		}
	}
	return ""
}
