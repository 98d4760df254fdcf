"""An agent that runs elsewhere, at `agent.url`. Only a command that names one imports this."""
