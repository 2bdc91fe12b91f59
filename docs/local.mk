# Man pages are listed beside the programs and libraries that they describe.

# The pages keep their place below the README, so that links between them work when installed.
dist_doc_DATA = $(wildcard $(srcdir)/README.md)
manualdir = $(docdir)/docs
dist_manual_DATA = $(wildcard $(srcdir)/docs/*.md)
