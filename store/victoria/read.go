package victoria

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"linkcast/internal/fetch"
	"linkcast/store"
	"linkcast/store/remote"
	"linkcast/telemetry"
)

const (
	// The times that the server can be asked about: the years 1971 to 2199.
	// A query that reaches back before 1970 silently finds nothing.
	earliest telemetry.Millis = 31536000000
	latest   telemetry.Millis = 7258118400000

	metricPrefix    = remote.SamplesMeasurement + "_"
	parallelQueries = 4
)

func seconds(t telemetry.Millis) string { return strconv.FormatInt(int64(t/1000), 10) }

// get passes each JSON value of an answer to visit.
func get[T any](ctx context.Context, s *Store, path string, parameters url.Values, visit func(*T) error) error {
	// Without these, answers leave out the last 30 seconds, or a cluster's failed nodes.
	parameters.Set("nocache", "1")
	parameters.Set("deny_partial_response", "1")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.readURL+path+"?"+parameters.Encode(), nil)
	if err != nil {
		return err
	}
	response, err := fetch.Do(s.client, request, http.StatusOK)
	if err != nil {
		return fmt.Errorf("querying VictoriaMetrics: %w", err)
	}
	defer response.Body.Close()
	for decoder := json.NewDecoder(response.Body); err == nil; {
		var value T
		if err = decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(&value)
		}
	}
	return fmt.Errorf("reading the answer of VictoriaMetrics at %s: %w", request.URL.Host, err)
}

type exported struct {
	Metric struct {
		Name string `json:"__name__"`
	} `json:"metric"`
	Values     []float64          `json:"values"`
	Timestamps []telemetry.Millis `json:"timestamps"`
}

// Read implements store.Reader. It leaves out samples that have none of the fields.
func (s *Store) Read(ctx context.Context, dst []telemetry.Sample, id telemetry.InterfaceID,
	from, to telemetry.Millis, fields telemetry.FieldSet,
) ([]telemetry.Sample, error) {
	var names []string
	for f := range (fields & telemetry.AllFields).All() {
		names = append(names, metricPrefix+remote.FieldNames[f], metricPrefix+remote.FieldNames[f]+highSuffix)
	}
	if from, to = max(from, earliest), min(to, latest); from >= to || names == nil {
		return dst, nil
	}
	match := fmt.Sprintf("{__name__=~%q,%s=%q,%s=%q}", strings.Join(names, "|"),
		remote.DeviceTag, remote.Encode(id.Device), remote.InterfaceTag, remote.Encode(id.Name))
	before, positions := len(dst), map[telemetry.Millis]int{}
	parameters := url.Values{"match[]": {match}, "start": {seconds(from)}, "end": {seconds(to + 1000)}}
	err := get(ctx, s, "/api/v1/export", parameters, func(series *exported) error {
		name, high := strings.CutSuffix(strings.TrimPrefix(series.Metric.Name, metricPrefix), highSuffix)
		f := slices.Index(remote.FieldNames[:], name)
		if f < 0 || len(series.Values) != len(series.Timestamps) {
			return errors.New("it is not the export that was asked for")
		}
		for i, t := range series.Timestamps {
			if t <= from || t > to {
				continue
			}
			at, known := positions[t]
			if !known {
				at, dst = len(dst), append(dst, telemetry.Sample{Time: t})
				positions[t] = at
			}
			setPart(&dst[at], telemetry.Field(f), series.Values[i], high)
		}
		return nil
	})
	if err != nil {
		return dst[:before], err
	}
	store.Merge(dst[before:])
	return dst, nil
}

func setPart(sample *telemetry.Sample, f telemetry.Field, value float64, high bool) {
	switch {
	case telemetry.Floats.Has(f):
		sample.SetFloat(f, value)
	case high:
		sample.Set(f, sample.Values[f]&lowMask|uint64(value)<<lowBits)
	default:
		sample.Set(f, sample.Values[f]&^lowMask|uint64(value)&lowMask)
	}
}

// Interfaces implements store.Reader. Its cost grows with the days stored; Select's need not.
func (s *Store) Interfaces(ctx context.Context) ([]store.Entry, error) {
	return s.Select(ctx, store.AllInterfaces)
}

// Select lists some of the stored interfaces, ordered by ID. It asks device by
// device, since the server limits how many series a query may touch.
func (s *Store) Select(ctx context.Context, selection store.Selection) ([]store.Entry, error) {
	// The server takes no samples from more than two days ahead.
	since, until := max(selection.Since, earliest), telemetry.At(time.Now().Truncate(time.Second).Add(72*time.Hour))
	var devices []string
	err := get(ctx, s, "/api/v1/label/"+remote.DeviceTag+"/values", url.Values{"start": {seconds(since)}, "end": {seconds(until)}},
		func(answer *struct{ Data []string }) error {
			devices = slices.DeleteFunc(answer.Data, func(device string) bool { return !selection.Wants(remote.Decode(device)) })
			return nil
		})
	if err != nil || since >= until {
		return nil, err
	}
	lists := make([][]store.Entry, len(devices))
	queries, ctx := errgroup.WithContext(ctx)
	queries.SetLimit(parallelQueries)
	for i, device := range devices {
		queries.Go(func() (err error) {
			lists[i], err = s.interfacesOf(ctx, device, since, until)
			return err
		})
	}
	if err := queries.Wait(); err != nil {
		return nil, err
	}
	entries := slices.Concat(lists...)
	slices.SortFunc(entries, func(a, b store.Entry) int { return a.ID.Compare(b.ID) })
	return entries, nil
}

// sighting is the first or last time that an interface had certain details.
type sighting struct {
	Labels map[string]string `json:"metric"`
	Value  [2]json.Number    `json:"value"`
}

func (s sighting) time() telemetry.Millis {
	t, _ := s.Value[1].Float64() // a json.Number is a number
	return telemetry.Millis(math.Round(t * 1000))
}

func (s sighting) details() telemetry.Interface {
	index, _ := strconv.ParseUint(s.Labels["index"], 10, 32) // absent means unknown
	kind, _ := strconv.ParseUint(s.Labels["type"], 10, 32)
	return telemetry.Interface{
		ID: remote.IDOf(s.Labels), Index: uint32(index), Type: uint32(kind),
		Description: remote.Decode(s.Labels["description"]), Bundle: remote.Decode(s.Labels["bundle"]),
	}
}

func (s *Store) interfacesOf(ctx context.Context, device string, since, until telemetry.Millis) ([]store.Entry, error) {
	var sightings []sighting
	for _, function := range []string{"tfirst_over_time", "tlast_over_time"} {
		query := fmt.Sprintf("%s(%s{%s=%q}[%dms])", function, detailsMetric, remote.DeviceTag, device, until-since)
		err := get(ctx, s, "/api/v1/query", url.Values{"query": {query}, "time": {seconds(until)}},
			func(answer *struct{ Data struct{ Result []sighting } }) error {
				sightings = append(sightings, answer.Data.Result...)
				return nil
			})
		if err != nil || sightings == nil {
			return nil, err
		}
	}
	slices.SortFunc(sightings, func(a, b sighting) int {
		return cmp.Or(cmp.Compare(a.Labels[remote.InterfaceTag], b.Labels[remote.InterfaceTag]),
			cmp.Compare(a.time(), b.time()), cmp.Compare(a.Labels["imported"], b.Labels["imported"]))
	})
	var entries []store.Entry
	for _, seen := range sightings {
		details := seen.details()
		if len(entries) == 0 || entries[len(entries)-1].ID != details.ID {
			entries = append(entries, store.Entry{First: seen.time()})
		}
		e := &entries[len(entries)-1]
		if seen.Labels["imported"] != "" {
			details = store.Overlay(e.Interface, details)
		}
		e.Interface, e.Last = details, seen.time()
	}
	return entries, nil
}
