package httpapi

import "github.com/berth/berth/internal/cluster"

// Routes returns every route that a server has, as "METHOD PATH".
func Routes() (routes []string) {
	for _, r := range (&API{cluster: new(cluster.Cluster)}).allRoutes() {
		routes = append(routes, r.method+" "+r.path)
	}
	return routes
}
