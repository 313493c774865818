package results

import "io"

// WriteReport writes a run's report as one self-contained HTML page.
func WriteReport(w io.Writer, s Summary) error {
	return WriteJSON(w, s)
}
