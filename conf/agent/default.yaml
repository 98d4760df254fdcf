# The world's own agent.
kind: default
path: null
url: null
app: null
headers: null
auth: null
