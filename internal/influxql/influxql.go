// Package influxql sends InfluxQL to /query, which InfluxDB 1.8, 2 and 3 all serve.
package influxql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"linkcast/telemetry"
)

// Client queries one database.
type Client struct {
	URL             string // without /query
	Database        string // a bucket's name, in InfluxDB 2
	RetentionPolicy string // empty means the default
	// Token is an API token or, for 1.8, "user:password". Leave it empty if HTTP authenticates.
	Token telemetry.Secret
	HTTP  *http.Client // nil means http.DefaultClient
}

// Series is a part of a statement's answer. A long series comes in several parts.
type Series struct {
	Statement int               `json:"-"` // counted from 0
	Name      string            `json:"name"`
	Tags      map[string]string `json:"tags"`
	Columns   []string          `json:"columns"`
	Values    [][]Value         `json:"values"` // each as long as Columns; times are in milliseconds
}

// Value is a cell as JSON text, so that integers stay exact.
type Value string

// UnmarshalJSON keeps the text.
func (v *Value) UnmarshalJSON(text []byte) error {
	*v = Value(text)
	return nil
}

// Null reports whether the cell is empty.
func (v Value) Null() bool { return v == "null" }

// Int returns an integer or a time.
func (v Value) Int() (int64, error) { return strconv.ParseInt(string(v), 10, 64) }

// Float returns any number.
func (v Value) Float() (float64, error) { return strconv.ParseFloat(string(v), 64) }

// Text returns a string's content; it is empty for any other value.
func (v Value) Text() (text string) {
	_ = json.Unmarshal([]byte(v), &text)
	return text
}

var (
	identifierEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	stringEscapes     = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`)
)

// Identifier quotes the name of a measurement, tag or field.
func Identifier(name string) string { return `"` + identifierEscapes.Replace(name) + `"` }

// String quotes a tag's value.
func String(text string) string { return `'` + stringEscapes.Replace(text) + `'` }

// Between is the condition from < time <= to. Both must lie in the years 1678 to 2261.
func Between(from, to telemetry.Millis) string {
	return fmt.Sprintf("time > %d AND time <= %d", from.Time().UnixNano(), to.Time().UnixNano())
}

type answer struct {
	Results []struct {
		Statement int      `json:"statement_id"`
		Series    []Series `json:"series"`
		Partial   bool     `json:"partial"`
		Error     string   `json:"error"`
	} `json:"results"`
	Error string `json:"error"`
}

// Query runs statements, separated by semicolons, and passes the answer to
// visit as it arrives.
func (c *Client) Query(ctx context.Context, statements string, visit func(Series) error) error {
	// InfluxDB 3 takes the parameters from the URL, and GET cannot change anything.
	parameters := url.Values{"db": {c.Database}, "q": {statements}, "epoch": {"ms"}, "chunked": {"true"}}
	if c.RetentionPolicy != "" {
		parameters.Set("rp", c.RetentionPolicy)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.URL, "/")+"/query?"+parameters.Encode(), nil)
	if err != nil {
		return errors.New("the address of InfluxDB is no URL") // the cause could quote a password
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Token "+string(c.Token))
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return fmt.Errorf("querying InfluxDB at %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, telemetry.MaxTextBytes))
		return fmt.Errorf("InfluxDB at %s answered %s: %s", request.URL.Host, response.Status, telemetry.CleanText(string(text)))
	}
	if err := readAnswer(response.Body, visit); err != nil {
		return fmt.Errorf("querying InfluxDB at %s: %w", request.URL.Host, err)
	}
	return nil
}

func readAnswer(body io.Reader, visit func(Series) error) error {
	decoder := json.NewDecoder(body)
	for complete := false; ; {
		var part answer
		if err := decoder.Decode(&part); errors.Is(err, io.EOF) && complete {
			return nil
		} else if err != nil {
			return fmt.Errorf("the answer is cut short or not InfluxQL's: %w", err)
		}
		if part.Error != "" {
			return errors.New(part.Error)
		}
		for _, result := range part.Results {
			if result.Error != "" {
				return errors.New(result.Error)
			}
			complete = !result.Partial
			for _, series := range result.Series {
				for _, row := range series.Values {
					if len(row) != len(series.Columns) {
						return fmt.Errorf("the answer has %d values for %d columns", len(row), len(series.Columns))
					}
				}
				series.Statement = result.Statement
				if err := visit(series); err != nil {
					return err
				}
			}
		}
	}
}
