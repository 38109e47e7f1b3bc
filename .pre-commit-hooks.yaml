- id: lbwarden
  name: lbwarden audit
  description: Checks the load balancer specs of Cluster API and HyperShift manifests.
  # Needs lbwarden on PATH: npm leaves out the build tools when pre-commit installs a package globally from git.
  language: system
  entry: lbwarden audit
  # Manifests are each other's context, so the hook reads whole folders rather than the changed files.
  args: [.]
  pass_filenames: false
  files: (?i)\.(ya?ml|json)$
