package sqsapi

const maxBatchEntries = 10

// batchEntry is part of every entry of a batch, and of its result.
type batchEntry struct {
	ID string `json:"Id,omitempty"`
}

func (e batchEntry) id() string { return e.ID }

type batchRequest[Entry any] struct {
	queueRequest
	Entries []Entry
}

type batchReply[Result any] struct {
	Successful []Result
	Failed     []failedEntry
}

type failedEntry struct {
	ID            string `json:"Id"`
	SenderFault   bool
	Code, Message string
}

// newBatchReply checks the shape of a batch, and returns its reply with no results yet.
func newBatchReply[Result any, Entry interface{ id() string }](entries []Entry) (*batchReply[Result], error) {
	switch {
	case len(entries) == 0:
		return nil, emptyBatch.with("The batch has no entries.")
	case len(entries) > maxBatchEntries:
		return nil, tooManyEntries.with("The batch has %d entries, but may have %d at most.", len(entries), maxBatchEntries)
	}
	for i, e := range entries {
		if !isName(e.id()) {
			return nil, invalidEntryID.with("The Id of entry %d must be 1 to %d letters, digits, hyphens and underscores.", i+1, maxNameLength)
		}
		for _, earlier := range entries[:i] {
			if earlier.id() == e.id() {
				return nil, idsNotDistinct.with("Two entries have the Id %s.", e.id())
			}
		}
	}
	return &batchReply[Result]{make([]Result, 0, len(entries)), []failedEntry{}}, nil
}

func (r *batchReply[Result]) add(id string, result Result, err error) {
	if err == nil {
		r.Successful = append(r.Successful, result)
		return
	}
	refusal := asRefusal(err)
	r.Failed = append(r.Failed, failedEntry{ID: id, SenderFault: true, Code: refusal.code, Message: refusal.message})
}
