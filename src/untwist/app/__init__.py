"""The workbench: the jobs in a page in the browser. The server keeps nothing, since each run brings its own data."""
