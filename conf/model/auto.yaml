# Your agent's own models. A bundled world uses Gemini where it finds a key, else its simulator.
kind: auto
price_in: null # per million input tokens; null is the listed price, if there is one
price_out: null # per million output tokens
