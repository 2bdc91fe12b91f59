# The examples for fleets. The service's own files are in daemon/local.mk.
fleetdir = $(docdir)/examples
dist_fleet_DATA = etc/fleet/Containerfile etc/fleet/admission.yaml etc/fleet/alerts.yaml \
	etc/fleet/cdi.yaml etc/fleet/daemonset.yaml etc/fleet/dashboard.json etc/fleet/job.yaml
dist_fleet_SCRIPTS = etc/fleet/slurm-health etc/fleet/slurm-prolog etc/fleet/slurm-task-prolog
