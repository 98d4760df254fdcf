# Your own ADK agent.
kind: adk
path: null # its folder, its agent.py or root_agent.yaml, or module:attribute
url: null # or where it runs: an `adk api_server`, an A2A agent card, or an Agent Engine's resource name
app: null # which of that server's agents; null is its only one
headers: null # for each header, the environment variable that holds its value
auth: null # google sends an ID token, as Cloud Run wants; Agent Engine uses default credentials
