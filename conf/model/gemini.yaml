# Gemini, by GOOGLE_API_KEY or through Vertex.
kind: gemini
name: ${default_model}
temperature: null # only up to Gemini 3.5 Flash: later models ignore it. null keeps the agent's own
max_tokens: null # of one reply; null keeps the agent's own
thinking_budget: null # tokens; null keeps the agent's own if it was written for this model
thinking_level: null # minimal, low, medium or high, for models that take a level
price_in: null # per million input tokens; null is the listed price, if there is one
price_out: null # per million output tokens
