# Both hooks always run: pre-commit passes no deleted file, and any file may be one that a job ships.
- id: specc-validate
  name: specc validate
  description: Checks every spec, and the staged TrainJobs and runtimes.
  entry: specc validate --with-project
  language: python
  files: \.(ya?ml|json)$
  always_run: true
  require_serial: true
- id: specc-render
  name: specc render
  description: Fails when rendered/ is stale.
  entry: specc render --check
  language: python
  pass_filenames: false
  always_run: true
