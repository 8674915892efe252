"""The trusted side of a worker: fork server, client, resource monitor and proxies."""
