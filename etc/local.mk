# The examples for fleets. The service's own files are in daemon/local.mk.
fleetdir = $(docdir)/examples
dist_fleet_DATA = etc/Containerfile etc/cdi.yaml etc/daemonset.yaml
dist_fleet_SCRIPTS = etc/slurm-prolog
