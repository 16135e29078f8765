package compose_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// project is generated files, and how to read them.
type project struct {
	files           map[string]string
	paths, profiles []string
}

// spellings has ways to write each field of a service. In each, "#" stands for a digit that is drawn.
var spellings = [][]string{
	{"command", `serve --port 80#`, `[sh, -c, "echo $$HOME ${TAG} #"]`, `[]`, `null`},
	{"entrypoint", `/run#`, `[tini, "--"]`},
	{
		"environment", `[V#=a, TAG, UNSET, "W#=$$x=${ZONE}"]`, `{V#: 1.10, W#: true, TAG: null, O: 010}`, `{V#: "${UNSET:-d#}", W#: ""}`,
		`["${KEY}=#", "V#=${LOCAL-none}"]`, `{V#: !reset null}`, `{V#: !override "7"}`,
	},
	{"env_file", `app.env`, `[app.env, more.env]`, `[{path: none.env, required: false}, {path: more.env}]`},
	{"labels", `[l#=a, bare]`, `{l#: "${ZONE}", n: #}`, `["${KEY}=#", "p=${COMPOSE_PROJECT_NAME}"]`, `{l#: !reset null, m#: x}`, `{l#: null}`},
	{"label_file", `app.labels`, `[more.labels, app.labels]`},
	{"ports", `["800#:80"]`, `["800#:8#", "9#"]`, `["127.0.0.1:700#:53/udp"]`, `[{target: 80, published: "800#", mode: host}]`, `["${PORT}:8#", 300#]`},
	{
		"volumes", `["./data#:/d#"]`, `["store#:/d#:ro", /scratch]`, `["../up:/d#/", "/abs:/e"]`,
		`[{type: bind, source: ./conf, target: /d#, read_only: true}]`, `[{type: tmpfs, target: /t, tmpfs: {size: 1m, mode: 0755}}]`,
	},
	{"devices", `["/dev/a#:/dev/b#"]`, `[/dev/b#]`},
	{"secrets", `[s#]`, `[{source: s#, mode: 0440}]`, `[{source: other, target: /run/secrets/s#}]`},
	{"configs", `[c#]`, `[{source: other, target: /c#}]`},
	{"healthcheck", `{test: [CMD, "check#"], retries: #}`, `{test: "curl $$URL", interval: #s}`, `{retries: "${COUNT}"}`, `{test: !reset null}`},
	{"logging", `{driver: syslog, options: {a#: x}}`, `{driver: local}`, `{options: {b#: y}}`},
	{"build", `./src#`, `{context: ., args: [A#=1, TAG]}`, `{dockerfile: D#, args: {A#: "2"}}`},
	{"depends_on", `[dep#]`, `{dep#: {condition: service_healthy}}`, `{dep#: {condition: service_started, required: false}}`},
	{"networks", `[n#]`, `{n#: {aliases: [a#]}}`, `{n#: null}`},
	{"dns", `10.0.0.#`, `[10.0.0.#, 10.0.1.1]`},
	{"tmpfs", `/t#`, `[/t#, /u]`},
	{"extra_hosts", `["h#=10.0.0.1"]`, `{h#: 10.0.0.1}`},
	{"cap_add", `[CAP#]`},
	{"sysctls", `[k#=1]`, `{k#: 2}`},
	{"ulimits", `{nofile: #00}`, `{nofile: {soft: #, hard: 9}}`, `{nproc: #}`},
	{"privileged", `true`, `"${YES}"`},
	{"stop_grace_period", `#0s`, `1m#s`},
	{"mem_reservation", `#g`, `"${COUNT}00m"`},
	{"scale", `#`, `"${COUNT}"`},
	{"profiles", `[p#]`},
	{"x-note", `{n#: [#]}`},
	{
		"deploy", `{replicas: #}`, `{labels: [l#=deploy]}`, `{labels: {d#: x}, replicas: !reset null}`,
		`{placement: {constraints: ["node.labels.k# == ${ZONE}"], max_replicas_per_node: #}}`, `{placement: {constraints: !override [node.role == r#]}}`,
		`{resources: {reservations: {cpus: "0.#5", memory: #M}, limits: {memory: 1G}}}`, `{resources: {reservations: !reset null}}`,
		`{resources: {reservations: {devices: [{driver: nvidia, count: #, capabilities: [gpu]}]}}}`,
		`{resources: {reservations: {devices: [{capabilities: [gpu], device_ids: ["0", "#"]}]}}}`,
		`{update_config: {parallelism: #, order: start-first}, restart_policy: {condition: any}}`,
	},
}

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) digits(text string) string {
	for strings.Contains(text, "#") {
		text = strings.Replace(text, "#", fmt.Sprint(1+g.IntN(3)), 1)
	}
	return text
}

// service writes a service with some of the fields, after the lines given.
func (g generator) service(name, tag string, lines ...string) string {
	for _, field := range spellings {
		if !g.oneIn(3) && field[0] != "deploy" && field[0] != "labels" || field[0] == "profiles" && g.oneIn(2) {
			continue
		}
		value := g.digits(field[1+g.IntN(len(field)-1)])
		switch {
		case g.oneIn(12):
			value = "!reset null"
		case g.oneIn(10) && !strings.Contains(value, "!") && strings.ContainsAny(value[:1], "[{"):
			value = "!override " + value
		}
		lines = append(lines, field[0]+": "+value)
	}
	return fmt.Sprintf("  %s: %s\n    x-end: 1\n    %s\n", name, tag, strings.Join(lines, "\n    "))
}

// overlay amends, replaces or removes some of the services.
func (g generator) overlay(services []string) string {
	// With one service that has no image, the file is not taken for a whole project.
	text := "services:\n  idle: {tty: true}\n"
	for _, name := range services {
		switch g.IntN(8) {
		case 0:
			text += "  " + name + ": !reset null\n"
		case 1:
			// Compose reads no tag inside an !override.
			lines := strings.Split(g.service(name, "!override", "image: replaced"), "\n")
			text += lines[0] + "\n" + strings.Join(slices.DeleteFunc(lines[1:], func(line string) bool { return strings.Contains(line, "!") }), "\n")
		case 2:
			text += g.service(name, "", "extends: {file: lib/common.yaml, service: plain}")
		case 3, 4, 5:
			text += g.service(name, "")
		}
	}
	return text
}

// generate draws a project with overlays, includes and bases, in several folders.
func generate(seed uint64) project {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	p := project{paths: []string{"app/compose.yaml"}, files: map[string]string{
		"site.env":          "TAG=v1\nREGION=north\nZONE=\"${REGION}-1\"\nKEY: from.variable\nexport PORT=6000\nCOUNT=2\nYES='true'\n",
		"app/db/vars.env":   "LOCAL=included-$TAG\nTAG=hidden\n",
		"app/lib/deep.yaml": "services:\n" + g.service("root", "", "image: root"),
	}}
	for _, folder := range []string{"app", "app/lib", "app/db"} {
		p.files[folder+"/app.env"] = g.digits("V#=" + folder + "\nF#=${TAG}$$\nREGION\n")
		p.files[folder+"/more.env"] = g.digits("F#='$literal " + folder + "'\nG=\"two\nlines ${F1:-}\"\n")
		p.files[folder+"/app.labels"] = g.digits("l#=" + folder + "\nf#=1\n")
		p.files[folder+"/more.labels"] = g.digits("f#=more\ng=${f1:-none}\n")
	}
	p.files["app/lib/common.yaml"] = "services:\n" + g.service("plain", "", "image: plain") + g.service("layered", "", "extends: {file: deep.yaml, service: root}")

	bases := []string{"image: web:${TAG}", "extends: {file: lib/common.yaml, service: plain}", "extends: {file: ./lib/common.yaml, service: layered}"}
	services := []string{"web", "worker", "cron"}
	main := "services:\n  idle: {image: idle}\n" + g.service("web", "", bases[g.IntN(3)]) + g.service("worker", "", bases[g.IntN(3)]) + g.service("cron", "", "extends: worker")
	if g.oneIn(2) {
		p.files["app/db/compose.yaml"] = "name: other\nservices:\n" + g.service("db", "", "image: db:${LOCAL:-none}")
		p.files["app/db/tuned.yaml"] = "services:\n" + g.service("db", "")
		if g.oneIn(3) {
			main += g.service("db", "")
		}
		main += "include: [" + []string{"db/compose.yaml", "{path: [db/compose.yaml, db/tuned.yaml], env_file: db/vars.env}", "{path: db/compose.yaml, project_directory: lib}"}[g.IntN(3)] + "]\n"
		services = append(services, "db")
	}
	if g.oneIn(2) {
		main += "name: shop-${TAG}\n"
	}
	if g.oneIn(4) {
		main += "---\n" + g.overlay(services)
	}
	p.files["app/compose.yaml"] = main
	for _, path := range []string{"app/compose.override.yaml", "prod/compose.yaml", "app/last.yml"} {
		if g.oneIn(2) {
			p.files[path], p.paths = g.overlay(services), append(p.paths, path)
		}
	}
	p.profiles = slices.DeleteFunc([]string{"p1", "p2", "*"}, func(string) bool { return g.oneIn(2) })
	return p
}
