# Man pages are listed beside the programs and libraries that they describe.

# The pages keep their place below the README, so that links between them work when installed.
dist_doc_DATA = README.md CONTRIBUTING.md NEWS
manualdir = $(docdir)/docs
dist_manual_DATA = $(wildcard $(srcdir)/docs/*.md)

# Made by: copytune report tests/recordings/h100-cuda-13.2.csv --output docs/h100-d2d.svg
dist_manual_DATA += docs/h100-d2d.svg

# Made by: build-aux/draw-gains.py <README.md >docs/gains.svg
dist_manual_DATA += docs/gains.svg
