# Chart values with one rule of an organisation's own. It holds for every kind that has a load balancer.
policy:
  customRules:
    - id: ssh-to-bootstrap-only
      for: listener
      require: listener.port != 22 || listener.selector == 'role=bootstrap'
      message: Port 22 may reach only the bootstrap machine
      fix: select role=bootstrap, or remove the listener
