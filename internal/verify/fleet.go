package verify

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/oncecheck/oncecheck/internal/sink"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/internal/subject/fence"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// instance is a copy of the consumer, with proxies of its own.
type instance struct {
	*subject.Instance
	// reached says that some life of it has connected to the broker.
	reached atomic.Bool
}

// link names the instance's proxy on a channel.
func (i *instance) link(via channel) string { return i.Name + "/" + string(via) }

func (i *instance) neverReached() bool { return !i.reached.Load() }

// mostExits is how often an instance ends before it is taken to keep ending.
const mostExits = 4

func (i *instance) restless() bool { return len(i.Exits()) >= mostExits }

// fleet is the consumer's instances in one case.
type fleet struct {
	run     *Run
	env     *environment
	sink    *sink.Sink
	traffic *traffic

	// shortHeartbeat says that the broker is to propose one.
	shortHeartbeat bool

	instances []*instance
}

// add starts one more instance.
func (f *fleet) add(ctx context.Context) error {
	i := &instance{Instance: &subject.Instance{Name: fmt.Sprint("c", len(f.instances)+1), Turns: f.run.turns}}
	i.Tell = func(what string) { f.traffic.tell(i, what) }
	route := func(via channel, upstream string, protocol wire.Protocol) (string, error) {
		return f.traffic.network.RouteTapped(i.link(via), upstream, protocol.NewSession, f.traffic.tap(i, via, protocol))
	}
	var started atomic.Bool // We pass through its proxy too, to introduce the queue.
	broker := f.run.service.Broker.Protocol
	broker.NewSession = func() wire.Session {
		if started.Load() {
			i.reached.Store(true)
			i.Connected()
		}
		session := f.run.service.Broker.Protocol.NewSession()
		if hastener, ok := session.(wire.Hastener); ok && f.shortHeartbeat {
			// A client that sends none while it works must not be dropped for that.
			hastener.Hasten(shortHeartbeat + 2*f.traffic.profile.firstWork)
		}
		return session
	}

	to := addresses{}
	var err error
	if to[viaBroker], err = route(viaBroker, f.env.broker.Dial, broker); err != nil {
		return err
	}
	for _, s := range f.env.stores {
		if s.Address() == "" {
			continue
		}
		if to[s.via], err = route(s.via, s.Address(), s.protocol); err != nil {
			return err
		}
	}
	if to[viaSink], err = f.sink.Open(f.tapSink(i)); err != nil {
		return err
	}
	if i.Program, err = f.env.program(ctx, i.Name, f.run.Command, to); err != nil {
		return err
	}
	if i.Program.Fence != nil {
		i.Program.Fence.WatchFiles(f.watchedFiles(i))
	}
	started.Store(true)
	i.Start()
	f.instances = append(f.instances, i)
	return nil
}

// pathNoise matches the ids in a URL's path.
var pathNoise = regexp.MustCompile(idPattern.String() + `|\d+`)

func (f *fleet) tapSink(by *instance) func(*sink.Call) {
	return func(call *sink.Call) {
		unit := &nemesis.Crossing{Cut: func() { call.Cut = true }, Tamper: func(wire.Tampering) bool { call.Fail = true; return true }}
		name := pathNoise.ReplaceAllString(f.run.secrets.Hide(call.Method+" "+call.Path), "?")
		f.traffic.cross(unit, by, viaSink, wire.Step{Name: name, After: call.After, CanFail: true})
	}
}

// watchedFiles makes steps of an instance's work on the case's files.
func (f *fleet) watchedFiles(by *instance) fence.Files {
	files := fence.Files{Paths: []string{f.env.dir}, Except: []string{filepath.Join(f.env.dir, by.Name)}} // That is its HOME.
	channels := map[string]channel{}
	for _, s := range f.env.stores {
		if path, err := filepath.EvalSymlinks(s.File()); s.File() != "" && err == nil {
			files.Paths, channels[path] = append(files.Paths, path), s.via
		}
	}
	files.OnStep = func(s fence.Step) (refusal syscall.Errno) {
		// Only a program that is being killed has such a step dropped.
		unit := &nemesis.Crossing{Cut: func() { refusal = syscall.EIO }, Tamper: func(wire.Tampering) bool { refusal = syscall.EIO; return true }}
		f.traffic.cross(unit, by, cmp.Or(channels[s.Path], viaFiles), wire.Step{Name: f.run.secrets.Hide(s.Name), After: s.After, CanFail: !s.After, Coarse: true})
		return refusal
	}
	return files
}

// retire stops an instance for good, and closes its connections.
func (f *fleet) retire(i *instance) {
	i.Stop()
	f.traffic.network.Close(i.link(viaBroker))
}

func (f *fleet) stop() {
	for _, i := range f.instances {
		i.Stop()
	}
}

// has says whether any instance passes a test.
func (f *fleet) has(test func(*instance) bool) bool { return slices.ContainsFunc(f.instances, test) }

// printed returns what the instances have printed, without secrets.
func (f *fleet) printed() string {
	var all strings.Builder
	for _, i := range f.instances {
		if text := i.Output.String(); text != "" {
			if len(f.instances) > 1 {
				fmt.Fprintf(&all, "[oncecheck: the output of %s]\n", i.Name)
			}
			all.WriteString(strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return f.run.secrets.Hide(all.String())
}
