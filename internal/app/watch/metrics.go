package watch

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// metricsHandler serves the watch's figures and findings to Prometheus.
func (w *Watcher) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(exporter{w})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// An exporter describes nothing ahead, because a figure that is not known is absent and not zero.
type exporter struct{ *Watcher }

func (exporter) Describe(chan<- *prometheus.Desc) {}

func (e exporter) Collect(out chan<- prometheus.Metric) {
	s := e.State()
	send := func(kind prometheus.ValueType, name, help string, amount float64, labels prometheus.Labels) {
		// A label that is not UTF-8 costs only its own series.
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("lagwhy_"+name, help, nil, labels), kind, amount); err == nil {
			out <- metric
		}
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	send(gauge, "target_info", "What is watched, and the source of its figures.", 1, prometheus.Labels{"target": s.Target, "name": s.Name, "source": s.Source})
	send(gauge, "target_up", "Whether the target answers.", truth(s.Up), nil)
	send(gauge, "tracing", "Whether the last seconds of the target's trace are being kept.", truth(s.Recorder != ""), nil)
	send(counter, "target_outages_total", "Times that the target stopped answering.", float64(s.Outages), nil)
	send(counter, "target_restarts_total", "Times that the target was seen to have restarted.", float64(s.Restarts), nil)
	send(counter, "captures_total", "Captures saved.", float64(s.Captures), nil)
	send(counter, "captures_lost_total", "Incidents whose captures could not be saved.", float64(s.Lost), nil)
	for figure, amount := range s.Figures {
		if figure == Latency || figure == Pause {
			amount = e.peak(figure) // a scrape would miss a spike of one second
		}
		send(gauge, figures[figure].metric, figures[figure].help, amount, nil)
	}
	for _, t := range s.Triggers {
		labels := prometheus.Labels{"trigger": t.Trigger}
		send(gauge, "trigger_armed", "Whether the trigger's figure is being measured.", truth(t.Armed), labels)
		send(counter, "trigger_skipped_total", "Times over the limit for which no capture was saved.", float64(t.Skipped.Count), labels)
		send(gauge, "trigger_over", "Whether the trigger's figure is over its limit.", truth(t.Over), labels)
		send(counter, "trigger_firings_total", "Times that the trigger's figure went over its limit.", float64(t.Firings), labels)
	}
	latest := map[string]bool{}
	for i := range s.Incidents {
		incident := s.Incidents[len(s.Incidents)-1-i]
		for _, f := range incident.Findings {
			if !latest[f.ID] {
				latest[f.ID] = true
				send(gauge, "finding_timestamp_seconds", "When the last capture that has this finding was triggered.", float64(incident.Time.Unix()),
					prometheus.Labels{"id": f.ID, "check": f.Check, "severity": f.Severity, "function": f.Function})
			}
		}
	}
	for _, site := range s.Growth {
		labels := prometheus.Labels{"function": site.Function, "position": site.Position, "steady": strconv.FormatBool(site.Steady)}
		if site.Kind == capture.Heap {
			send(gauge, "heap_growth_bytes", "Live memory that a line has gained since the watch or the target began.", site.Gained, labels)
		} else {
			send(gauge, "goroutine_growth", "Goroutines that a line has gained since the watch or the target began.", site.Gained, labels)
		}
	}
}

// peak returns a figure's highest value in the last minute.
func (w *Watcher) peak(figure Figure) (highest float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for _, p := range w.series[figure].since(now.Add(-time.Minute), now) {
		highest = max(highest, p[1])
	}
	return highest
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
