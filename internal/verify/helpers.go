package verify

import (
	"context"
	"fmt"
	"sync"
	"syscall"

	"github.com/oncecheck/oncecheck/internal/sink"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/internal/subject/fence"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// helpers runs the user's set-up commands and observers, which no fault touches.
type helpers struct {
	run     *Run
	env     *environment
	sink    *sink.Sink
	network *nemesis.Network

	// daemons each stop what a set-up command has left running.
	daemons []func()
	// used holds the channels that those have used since the set-up ended.
	used sync.Map
}

// observer returns a line for the shell, with no proxy in its way.
func (h *helpers) observer(ctx context.Context, env *environment, line string) (_ subject.Program, err error) {
	to := addresses{viaBroker: env.broker.Dial}
	for _, s := range env.stores {
		to[s.via] = s.Address()
	}
	if to[viaSink], err = h.sink.Open(func(*sink.Call) {}); err != nil {
		return subject.Program{}, err
	}
	return env.program(ctx, helperName, shell(line), to)
}

// setUp runs the set-up commands.
func (h *helpers) setUp(ctx context.Context) error {
	if len(h.run.Setup) == 0 {
		return nil
	}
	to, files, err := h.watch()
	if err != nil {
		return err
	}
	for i, line := range h.run.Setup {
		program, err := h.env.program(ctx, helperName, shell(line), to)
		if err != nil {
			return err
		}
		if program.Fence != nil && len(files.Paths) > 0 {
			program.Fence.WatchFiles(files)
		}
		var output subject.Output
		if err = h.runSetup(ctx, program, &output); err != nil {
			return h.env.boundary.explain(fmt.Sprintf("The set-up command %d of %d failed: %v.", i+1, len(h.run.Setup), err), output.String())
		}
	}
	h.used.Clear()
	return nil
}

// watch returns the ways by which set-up commands reach the case, and on which we
// note their work. A declared store is reached directly, since they may start it.
func (h *helpers) watch() (to addresses, files fence.Files, err error) {
	route := func(via channel, upstream string, protocol wire.Protocol) (string, error) {
		return h.network.RouteTapped(helperName+"/"+string(via), upstream, protocol.NewSession, func(c *nemesis.Crossing) {
			if c.Point == wire.Send || c.Point == wire.Request {
				h.used.Store(via, true)
			}
		})
	}
	to = addresses{}
	if to[viaBroker], err = route(viaBroker, h.env.broker.Dial, h.run.service.Broker.Protocol); err != nil {
		return nil, files, err
	}
	for _, s := range h.env.stores {
		switch to[s.via] = s.Address(); {
		case s.File() != "":
			files = fence.Files{Paths: []string{s.File()}, OnStep: func(fence.Step) syscall.Errno { h.used.Store(s.via, true); return 0 }}
		case !s.declared:
			if to[s.via], err = route(s.via, s.Address(), s.protocol); err != nil {
				return nil, files, err
			}
		}
	}
	to[viaSink], err = h.sink.Open(func(*sink.Call) { h.used.Store(viaSink, true) })
	return to, files, err
}

func (h *helpers) runSetup(ctx context.Context, program subject.Program, output *subject.Output) error {
	select {
	case h.run.turns <- struct{}{}:
		defer func() { <-h.run.turns }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	allowed := h.run.Sweep.Start
	ctx, cancel := context.WithTimeoutCause(ctx, allowed, fmt.Errorf("it did not end within %v (sweep.start)", allowed))
	defer cancel()
	stop, err := program.RunSetup(ctx, output)
	h.daemons = append(h.daemons, stop)
	return err
}

func (h *helpers) stop() {
	for _, stop := range h.daemons {
		stop()
	}
}
