package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"

	"linkcast/alerting"
	"linkcast/internal/fetch"
)

const (
	requestTimeout = 15 * time.Second
	longestAnswer  = 16 << 20
	// Alertmanager drops an alert that is not sent again before its end. The
	// lease outlasts a restart of the daemon.
	slowestPace = 20 * time.Second
	lease       = 10 * time.Minute
)

// errRefused marks a request that would be refused again if it were repeated.
var errRefused = errors.New("the receiver refused the message")

// Send posts alerts to a receiver once.
func Send(ctx context.Context, receiver *Receiver, alerts []alerting.Alert) error {
	var body []byte
	var err error
	switch receiver.Type {
	case Alertmanager:
		body, err = json.Marshal(forAlertmanager(alerts, time.Now()))
	case Slack:
		body, err = json.Marshal(forSlack(alerts))
	default:
		body, err = json.Marshal(forWebhook(alerts))
	}
	if err != nil {
		return err
	}
	_, err = receiver.request(ctx, http.MethodPost, "", body)
	return err
}

// request returns the receiver's answer. Its errors never hold the URL, which may be a secret.
func (r *Receiver) request(ctx context.Context, method, query string, body []byte) ([]byte, error) {
	client, err := promconfig.NewClientFromConfig(r.HTTP, "linkcast", promconfig.WithKeepAlivesDisabled())
	if err != nil {
		return nil, err
	}
	// Following a redirect would turn a POST into a GET, which would seem to succeed.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	target := string(r.URL)
	if r.Type == Alertmanager {
		const path = "/api/v2/alerts"
		target = strings.TrimSuffix(strings.TrimSuffix(target, "/"), path) + path
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, target+query, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := fetch.Send(client, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, longestAnswer)) // the status has said whether it worked
	switch code := response.StatusCode; {
	case code/100 == 2:
		return answer, nil
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge || code == http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("%w: %s", errRefused, response.Status)
	default:
		return nil, fmt.Errorf("the receiver answered %s", response.Status)
	}
}
