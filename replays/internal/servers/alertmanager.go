package servers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

const alertmanagerConfig = `
route: {receiver: nobody, group_by: [alertname]}
receivers: [{name: nobody}]
inhibit_rules:
  - source_matchers: [severity=critical]
    target_matchers: [severity=warning]
    equal: [instance]
`

func alertmanagerArgs(site Site) ([]string, error) {
	config := filepath.Join(site.Dir, "alertmanager.yml")
	args := []string{"--config.file=" + config, "--storage.path=" + site.Dir, "--web.listen-address=" + site.Addr,
		"--cluster.listen-address="} // no cluster, and so no gossip
	return args, os.WriteFile(config, []byte(alertmanagerConfig), 0o644)
}

// seedAlerts raises an outage: 500 hosts are down, and each has two warnings that this inhibits.
func seedAlerts(ctx context.Context, site Site, _ string) error {
	var alerts []object
	for i := range 500 {
		for name, severity := range map[string]string{"HostDown": "critical", "ScrapeFailed": "warning", "ProbeFailed": "warning"} {
			alerts = append(alerts, object{"labels": object{"alertname": name, "severity": severity, "instance": fmt.Sprint("host-", i)}})
		}
	}
	a := newAPI(ctx, site)
	a.post("/api/v2/alerts", alerts)
	return a.err
}
