# The tool calls made, against those expected and those forbidden.
trajectory:
  threshold: 1.0  # the mean of the turns' scores that passes
  match: null  # EXACT, IN_ORDER or ANY_ORDER; null: each case's own mode, else IN_ORDER (EXACT under auto)
  args: null  # subset (only the expected arguments), exact or ignore; null: subset (exact under auto)
  tool_args: {}  # the same choice for single tools, as {search: ignore}
  forbidden: []  # more tools that may not be called beyond the expected calls
  nested: false  # also match the calls made inside an AgentTool
  only: null  # compare only the calls to these tools, such as those that change something
  partial: false  # score a turn by the share of its calls that match, and not as 0 or 1
