package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
)

// The trace is Alibaba's 2023 GPU cluster trace, as published with Weng et al., "Beware of Fragmentation", USENIX ATC 2023.

// task is one request of the trace.
type task struct {
	workload api.Workload
	cards    int // in thousandths
}

// row reads one line of a CSV file by its columns' names, and remembers the first field that is no number.
type row struct {
	header, fields []string
	err            *error
}

func (r row) text(column string) string {
	if i := slices.Index(r.header, column); i >= 0 {
		return r.fields[i]
	}
	return ""
}

func (r row) number(column string) int {
	n, err := strconv.Atoi(r.text(column))
	if err != nil && *r.err == nil {
		*r.err = fmt.Errorf("the column %s: %w", column, err)
	}
	return n
}

func (r row) resources() api.Resources {
	return api.Resources{"cpu": api.Quantity(fmt.Sprint(r.number("cpu_milli"), "m")), "memory": api.Quantity(fmt.Sprint(r.number("memory_mib"), "Mi"))}
}

func readRows(path string, each func(row)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, err := csv.NewReader(file).ReadAll()
	if err == nil && len(lines) < 2 {
		err = errors.New("it has no rows")
	}
	for i := 1; err == nil && i < len(lines); i++ {
		each(row{lines[0], lines[i], &err})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readHosts returns the trace's hosts that have cards, and all their cards in thousandths.
func readHosts(dir string) (hosts []api.Host, cards int, err error) {
	err = readRows(filepath.Join(dir, "openb_node_list_gpu_node.csv"), func(r row) {
		var ids []string
		for i := range r.number("gpu") {
			ids, cards = append(ids, strconv.Itoa(i)), cards+1000
		}
		hosts = append(hosts, api.Host{
			Name: r.text("sn"), Agentless: true, Labels: map[string]string{"model": r.text("model")},
			Resources: r.resources(), Devices: map[string][]string{"gpu": ids},
		})
	})
	return hosts, cards, err
}

func readTasks(dir, list string) (tasks []task, err error) {
	err = readRows(filepath.Join(dir, "openb_pod_list_"+list+".csv"), func(r row) {
		t := task{api.Workload{Resources: r.resources()}, r.number("num_gpu") * r.number("gpu_milli")}
		if t.cards > 0 {
			t.workload.Resources["gpu"] = api.Quantity(fmt.Sprint(t.cards, "m"))
		}
		if models := r.text("gpu_spec"); models != "" {
			distinct := slices.Compact(slices.Sorted(strings.SplitSeq(models, "|")))
			t.workload.Rules = []api.Rule{{Host: "model in (" + strings.Join(distinct, ",") + ")"}}
		}
		tasks = append(tasks, t)
	})
	return tasks, err
}
