package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/internal/subject/fence"
)

// checkFence makes sure that the user's programs can be fenced on this machine.
func (r *Run) checkFence(ctx context.Context) error {
	if r.NoFence {
		return nil
	}
	commands := map[string][]string{"command": r.Command}
	for i, line := range r.Setup {
		commands[fmt.Sprintf("setup[%d]", i)] = shell(line)
	}
	for i, e := range r.Effects {
		commands[fmt.Sprintf("effects[%d].command", i)] = shell(e.Command)
	}
	for _, key := range slices.Sorted(maps.Keys(commands)) {
		if tool := fence.ContainerTool(commands[key]); tool != "" {
			return r.errorf(key, "this starts a container with %s. %s", tool, containerAdvice)
		}
	}
	if err := fence.Prove(ctx); err != nil {
		return cmp.Or[error](context.Cause(ctx), &scenario.Error{Key: "--no-fence", Problem: fmt.Sprintf(
			"the consumer cannot be kept from real servers on this machine: %v. Give this flag to test it all the same", err)})
	}
	return nil
}

const containerAdvice = "A container cannot be fenced, so it could reach real servers. " +
	"Run the program itself, or run checker inside the container, or give --no-fence"

// boundary keeps the programs of one case from all that is not part of it.
type boundary struct {
	run *Run
	// fence is nil under --no-fence.
	fence *fence.Fence
	// refuser is what the proxy variables lead to.
	refuser *subject.RefusingProxy
}

// newBoundary returns one that must be closed, even after an error.
func (r *Run) newBoundary(ctx context.Context) (b *boundary, err error) {
	b = &boundary{run: r}
	if b.refuser, err = subject.NewRefusingProxy(); err != nil || r.NoFence {
		return b, err
	}
	b.fence = fence.New()
	return b, b.fence.Allow(ctx, b.refuser.Address())
}

func (b *boundary) close() {
	if b.fence != nil {
		b.fence.Close()
	}
	if b.refuser != nil {
		_ = b.refuser.Close() // It only listened.
	}
}

// branch returns the fence of a program that may reach some addresses, if there is one.
func (b *boundary) branch(ctx context.Context, name string, to addresses) (*fence.Fence, error) {
	if b.fence == nil {
		return nil, nil
	}
	branch := b.fence.Branch(name)
	return branch, branch.Allow(ctx, slices.DeleteFunc(slices.Collect(maps.Values(to)), func(address string) bool { return address == "" })...)
}

// check returns a [*BrokenLink] if anything was refused that the file does not ignore.
func (b *boundary) check() error {
	refusals := b.refuser.Refusals()
	if b.fence != nil {
		refusals = append(refusals, b.fence.Refusals()...)
	}
	refusals = slices.DeleteFunc(refusals, func(r fence.Refusal) bool { return slices.ContainsFunc(b.run.Ignore, r.Matches) })
	if len(refusals) == 0 {
		return nil
	}
	const mostNamed = 10
	var names []string
	for _, refusal := range refusals[:min(len(refusals), mostNamed)] {
		names = append(names, refusal.String())
		b.run.note(b.run.adviceOn(refusal))
	}
	if more := len(refusals) - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	return &BrokenLink{Problem: b.run.secrets.Hide("The consumer tried to reach " + strings.Join(names, ", ") + ", which the test does not declare, and was refused.")}
}

// explain returns the error of a program that does not work, and names what it was
// refused, which is the likely cause.
func (b *boundary) explain(problem, output string) error {
	if refused := b.check(); refused != nil {
		problem += " " + refused.Error()
	}
	return &BrokenLink{b.run.secrets.Hide(problem), subject.LastLines(b.run.secrets.Hide(output))}
}

// adviceOn gives the lines that would declare an address.
func (r *Run) adviceOn(refusal fence.Refusal) string {
	ignore := fmt.Sprintf("If it can do without, add `ignore: [%q]` to the file.", refusal.Address)
	if i := slices.IndexFunc(r.Stores, func(s Store) bool { return refusal.Matches(s.Address) }); i >= 0 {
		return fmt.Sprintf("The consumer went straight to the store %s. It has to use %s, which leads there through a proxy.", r.Stores[i].Name, r.Stores[i].variable())
	}
	store := Store{Name: "store", Address: refusal.Address}
	if _, _, err := net.SplitHostPort(store.Address); err != nil {
		store.Address += ":PORT"
	}
	declare := fmt.Sprintf("add `stores: [{name: %s, address: %q}]` to the file and have it use %s", store.Name, store.Address, store.variable())
	switch {
	case refusal.IsContainerEngine():
		return "The consumer tried to start a container. " + containerAdvice + "."
	case refusal.Protocol == fence.HTTP:
		return fmt.Sprintf("To count the calls to %s as effects, have the consumer make them to EFFECT_URL. To let them through, %s. %s", refusal.Address, declare, ignore)
	case refusal.Protocol == fence.TCP || refusal.Protocol == fence.DNS:
		return fmt.Sprintf("If %s stands for the test's queue or database, have the consumer use the test's variables. If it is another server, %s. %s", refusal.Address, declare, ignore)
	}
	return fmt.Sprintf("%s cannot be declared, since only TCP servers can. %s", refusal.Address, ignore)
}
