openapi: 3.0.3
info:
  title: Berth
  version: "1"
paths: {}
