# Your own ADK agent.
kind: adk
path: null # its folder, or module:attribute
