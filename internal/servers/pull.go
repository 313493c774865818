package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"
)

const (
	// pullPatience is how long a pull may stand still. One that moves may take any time.
	pullPatience    = 2 * time.Minute
	pullReportEvery = 5 * time.Second
)

type progressKey struct{}

// WithProgress returns a context under which a start tells of its slow steps, such
// as the first pull of an image, a line at a time. Starts may report at once.
func WithProgress(ctx context.Context, report func(line string)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

func reportProgress(ctx context.Context, format string, args ...any) {
	if report, ok := ctx.Value(progressKey{}).(func(string)); ok {
		report(fmt.Sprintf(format, args...))
	}
}

// puller is the engine's client for testcontainers, which settles an image's name
// and credentials, but would pull in silence, for ever, and miss an error midway.
type puller struct {
	client.APIClient
	patience, reportEvery time.Duration
	// abort is given a failure, which testcontainers would retry for 15 minutes.
	abort context.CancelCauseFunc
}

// ImagePull returns once the image is there, with a response that has been read.
func (p puller) ImagePull(ctx context.Context, image string, options client.ImagePullOptions) (client.ImagePullResponse, error) {
	reportProgress(ctx, "Pulling %s, which is needed only once", image)
	began := time.Now()
	response, err := p.pull(ctx, image, options)
	if err != nil {
		err = fmt.Errorf("the pull failed: %w; `docker pull %s` tries it alone, and --runtime picks another way to get a server", err, image)
		p.abort(err)
		return nil, err
	}
	reportProgress(ctx, "Pulled %s in %v", image, time.Since(began).Round(time.Second))
	return spent{response}, nil
}

func (p puller) pull(ctx context.Context, image string, options client.ImagePullOptions) (client.ImagePullResponse, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(p.patience, func() { cancel(fmt.Errorf("it made no progress for %v", p.patience)) })
	defer stalled.Stop()

	response, err := p.APIClient.ImagePull(ctx, image, options)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	progress, reported := layers{}, time.Now()
	for message, err := range response.JSONMessages(ctx) {
		if message.Error != nil {
			err = message.Error
		}
		if err != nil {
			return nil, fmt.Errorf("%w (%v)", cmp.Or(context.Cause(ctx), err), progress)
		}
		if progress.note(message) {
			stalled.Reset(p.patience)
		}
		if time.Since(reported) >= p.reportEvery {
			reportProgress(ctx, "  %s: %v", image, progress)
			reported = time.Now()
		}
	}
	if _, err = p.ImageInspect(ctx, image); errdefs.IsNotFound(err) {
		err = errors.New("the engine ended it early, and gave no reason")
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%v)", cmp.Or(context.Cause(ctx), err), progress)
	}
	return response, nil
}

// layers is how far each of an image's layers has got.
type layers map[string]layer

type layer struct {
	status string
	// current counts whatever the status is about.
	current          int64
	downloaded, size int64
}

// note takes in a message, and says whether it was news: some engines repeat themselves.
func (all layers) note(m jsonstream.Message) bool {
	before := all[m.ID]
	now := before
	now.status = m.Status
	if m.Progress != nil {
		now.current = m.Progress.Current
	}
	switch {
	case m.Status == "Downloading" && m.Progress != nil:
		now.downloaded, now.size = m.Progress.Current, max(m.Progress.Total, m.Progress.Current)
	case m.Status == "Download complete":
		now.downloaded = now.size
	}
	all[m.ID] = now
	return now != before
}

func (all layers) String() string {
	var downloaded, size int64
	for _, l := range all {
		downloaded, size = downloaded+l.downloaded, size+l.size
	}
	if size == 0 {
		return "nothing downloaded"
	}
	// The engine tells a layer's size only when its turn comes.
	return fmt.Sprintf("%.0f of at least %.0f MB downloaded", float64(downloaded)/1e6, float64(size)/1e6)
}

// spent is a response with nothing left to read.
type spent struct{ client.ImagePullResponse }

func (spent) Read([]byte) (int, error) { return 0, io.EOF }
