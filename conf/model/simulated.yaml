# The world's offline stand-in. Its scores say nothing about a real model.
kind: simulated
price_in: null # per million input tokens, to report cost
price_out: null # per million output tokens
