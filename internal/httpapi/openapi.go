package httpapi

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.yaml
var contract []byte

func (*API) openAPI(c *call) error {
	c.send(http.StatusOK, "application/yaml", contract)
	return nil
}
