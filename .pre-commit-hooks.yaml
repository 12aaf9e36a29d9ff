- id: blueprint-review
  name: blueprint review
  description: Tells what a change still lacks, from the repository's own structure and history.
  entry: blueprint review --strict
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
