# The session database that `adk web` and `adk api_server` write.
kind: sessions
path: null # a SQLite file, an agent's folder, or a folder of agents
