package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"

	"linkcast/alerting"
)

const (
	requestTimeout = 15 * time.Second
	// Alertmanager drops an alert that is not sent again before its end. The
	// lease outlasts a restart of the daemon.
	resendEvery = time.Minute
	lease       = 10 * resendEvery
)

// errRefused marks a request that would be refused again if it were repeated.
var errRefused = errors.New("the receiver refused the message")

// Send posts alerts to a receiver once.
func Send(ctx context.Context, receiver *Receiver, alerts []alerting.Alert) error {
	client, err := promconfig.NewClientFromConfig(receiver.HTTP, "linkcast", promconfig.WithKeepAlivesDisabled())
	if err != nil {
		return err
	}
	target := string(receiver.URL)
	var body []byte
	switch receiver.Type {
	case Alertmanager:
		const path = "/api/v2/alerts"
		target = strings.TrimSuffix(strings.TrimSuffix(target, "/"), path) + path
		body, err = json.Marshal(forAlertmanager(alerts, time.Now()))
	case Slack:
		body, err = json.Marshal(forSlack(alerts))
	default:
		body, err = json.Marshal(forWebhook(alerts))
	}
	if err != nil {
		return err
	}
	err = post(ctx, client, target, body)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err // the URL may be a secret
	}
	return err
}

func post(ctx context.Context, client *http.Client, target string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	// Following a redirect would turn the POST into a GET, which would seem to succeed.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<16))
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge || code == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %s", errRefused, response.Status)
	default:
		return fmt.Errorf("the receiver answered %s", response.Status)
	}
}
