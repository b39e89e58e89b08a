package console

import (
	"encoding/json"
	"fmt"
	"net/http"

	"lakesql/server/internal/accounts"
	"lakesql/server/internal/session"
)

const maxEventBytes = 64 << 10

// event takes the news that a table has a new snapshot.
func (l *Listener) event(w http.ResponseWriter, r *http.Request, account accounts.Name) error {
	var event struct {
		Table string `json:"table"`
	}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxEventBytes))
	decoder.DisallowUnknownFields()
	const expected = `the body must be one JSON object such as {"table": "shop.orders"}`
	if err := decoder.Decode(&event); err != nil {
		return &failure{http.StatusBadRequest, fmt.Sprintf("%s: %v", expected, err)}
	} else if decoder.More() || event.Table == "" {
		return &failure{http.StatusBadRequest, expected}
	}
	if err := l.inSession(r, account, func(s *session.Session) error { return s.ReportSnapshot(r.Context(), event.Table) }); err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, map[string]string{"status": "accepted"})
}
