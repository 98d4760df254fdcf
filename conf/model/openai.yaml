# Any OpenAI-compatible server, such as Ollama, vLLM or llama.cpp.
kind: openai
name: null # required
base_url: null # as in http://localhost:11434/v1; null is OPENAI_BASE_URL, or OpenAI itself
temperature: null # null keeps the agent's own
max_tokens: null # of one reply; null keeps the agent's own
price_in: null # per million input tokens; null is the listed price, if there is one
price_out: null # per million output tokens
