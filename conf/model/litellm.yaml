# Any other provider, through LiteLLM.
kind: litellm
name: null # required, as PROVIDER/MODEL
base_url: null
temperature: null # null keeps the agent's own
max_tokens: null # of one reply; null keeps the agent's own
price_in: null # per million input tokens; null is the listed price, if there is one
price_out: null # per million output tokens
