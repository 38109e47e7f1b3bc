- id: lbwarden
  name: lbwarden audit
  description: Checks the load balancer specs of Cluster API and HyperShift manifests.
  language: node
  entry: lbwarden audit
  # Manifests are each other's context, so the hook reads whole folders rather than the changed files.
  args: [.]
  pass_filenames: false
  files: (?i)\.(ya?ml|json)$
