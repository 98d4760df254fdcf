# What the attempt changed in its backend, and the state that its session ends in.
state:
  threshold: 1.0  # the share of final_session_state's keys that must be right; a wrong change scores 0
  ignore: []  # fields that differ on every run, as [updated_at, '/refunds/*/id']; '/refunds/*' leaves out new ids
  unordered: []  # lists whose order does not matter, as ['/users/*/orders']
