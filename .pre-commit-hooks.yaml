- id: assay-verify
  name: assay verify
  description: Run the project's checks on exactly what is staged, and notice changed tests.
  entry: assay verify --staged --allow-empty --pre-commit
  # In an environment of pre-commit's own, the checks would find that one's Python.
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
