# Your own ADK agent.
kind: adk
path: null # its folder, its agent.py or root_agent.yaml, or module:attribute
